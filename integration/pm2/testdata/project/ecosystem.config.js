const path = require("path");

module.exports = {
  apps: [
    {
      name: "api",
      script: path.join(__dirname, "probe.js"),
      args: "--port 80 'two words'",
      node_args: "--max-old-space-size=64",
      instances: "2",
      increment_var: "PORT",
      maxMemoryRestart: "300M",
      env: { PORT: 4000, NODE_ENV: "development", PROBE_ON: true, PROBE_LIST: [1, "a"], PROBE_FROM: `${process.env.PROBE_SHELL}!` },
      env_production: { NODE_ENV: "production" },
    },
    { name: "jobs", script: "inner.js", cwd: "sub", namespace: "back", out_file: "out.log", error_file: "/dev/null", instance_var: "PROBE_N" },
  ],
};
