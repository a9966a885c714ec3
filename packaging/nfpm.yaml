# Read by ./build, in a folder that holds the programs and a copy of this one.
name: 3pm
arch: ${GOARCH}
version: ${VERSION}
section: admin
maintainer: The 3pm project
description: |-
  Process manager with limits that hold
  3pm runs apps, restarts them when they exit, and holds each app's whole
  process tree to its memory and CPU limits.
depends:
  - util-linux
contents:
  - { src: 3pm, dst: /usr/bin/3pm, file_info: { mode: 0755 } }
  - { src: 3pm-agent, dst: /usr/bin/3pm-agent, file_info: { mode: 0755 } }
  - { dst: /usr/libexec/3pm, type: dir, file_info: { mode: 0755 } }
  - { src: scripts/each-agent, dst: /usr/libexec/3pm/each-agent, file_info: { mode: 0755 } }
  - { src: systemd/system/3pm-agent.service, dst: /usr/lib/systemd/system/3pm-agent.service, file_info: { mode: 0644 } }
  - { src: systemd/user/3pm-agent.service, dst: /usr/lib/systemd/user/3pm-agent.service, file_info: { mode: 0644 } }
  - { src: man/*.1.gz, dst: /usr/share/man/man1/, file_info: { mode: 0644 } }
  - { src: completions/3pm.bash, dst: /usr/share/bash-completion/completions/3pm, file_info: { mode: 0644 } }
  - { src: completions/3pm.fish, dst: /usr/share/fish/vendor_completions.d/3pm.fish, file_info: { mode: 0644 } }
  - { src: completions/3pm.zsh, dst: /usr/share/zsh/vendor-completions/_3pm, file_info: { mode: 0644 }, packager: deb }
  - { src: completions/3pm.zsh, dst: /usr/share/zsh/site-functions/_3pm, file_info: { mode: 0644 }, packager: rpm }
scripts:
  postinstall: scripts/postinstall
  preremove: scripts/preremove
  postremove: scripts/postremove
