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
scripts:
  postinstall: scripts/postinstall
  preremove: scripts/preremove
  postremove: scripts/postremove
