# recipe.sh SUITE writes a guest's disk, kernel, initrd and ssh key into the
# current folder. It runs as root, in a mount namespace of its own.
set -eu

ssh-keygen -q -t ed25519 -N '' -C guest -f key
mmdebstrap --quiet --variant=apt \
	--include=systemd,systemd-sysv,dbus,dbus-user-session,libpam-systemd,udev,kmod,linux-image-cloud-amd64 \
	--include=openssh-server,procps,jq,python3,nodejs \
	"$1" root

echo guest >root/etc/hostname
echo '127.0.0.1 localhost guest' >root/etc/hosts
printf '[Match]\nType=ether\n[Network]\nDHCP=ipv4\n' >root/etc/systemd/network/wired.network
chroot root systemctl --quiet enable systemd-networkd
chroot root systemctl --quiet mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_reap.service

# One key opens every account.
install -m 644 key.pub root/etc/ssh/authorized_keys
echo 'AuthorizedKeysFile /etc/ssh/authorized_keys' >root/etc/ssh/sshd_config.d/guest.conf
chroot root useradd --create-home --shell /bin/bash app

# A logout has its full effect at once, not ten seconds later.
echo 'UserStopDelaySec=0' >>root/etc/systemd/logind.conf

cp root/boot/vmlinuz-* kernel
cp root/boot/initrd.img-* initrd
mke2fs -q -t ext4 -d root disk 4G
rm -rf --one-file-system root
