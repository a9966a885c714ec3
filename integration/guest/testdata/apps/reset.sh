# reset.sh --system|--user ends the caller's agents and removes what a script set up.
set -e
[[ ! -d ~/work/home ]] || THREEPM_HOME=~/work/home 3pm kill || true
systemctl "$1" stop 3pm-agent
3pm kill || true # there may be no agent
if systemctl "$1" --quiet is-enabled 3pm-agent; then
	systemctl "$1" disable 3pm-agent
fi
rm -rf ~/.3pm ~/.config/systemd
if [[ $1 == --system ]]; then
	rm -rf /var/lib/3pm
	[[ ! -e /var/lib/systemd/linger/app ]] || loginctl disable-linger app
fi
