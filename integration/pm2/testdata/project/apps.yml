apps:
  - script: probe.py
    args: -x 1
    filter_env: [SECRET]
    env:
      PROBE_NUMBER: 1.5
  - name: polite
    script: probe.js
    shutdown_with_message: true
