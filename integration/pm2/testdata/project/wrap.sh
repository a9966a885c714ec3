exec node probe.js "$@"
