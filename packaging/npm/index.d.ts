import type { Event, Result, Row, Settings } from './generated';

export * from './generated';

/** An app's name, a row's id, a namespace, a "/regex/" over names, or "all". */
export type Target = string | number;
export type Targets = Target | readonly Target[];

/** An app to start. Relative paths start at the caller's folder. */
export type App = Settings & { script: string };

export interface ClientOptions {
  /** The agent's home (default: THREEPM_HOME, else /var/lib/3pm for root and ~/.3pm for others). */
  home?: string;
  /** The program to start when no agent runs (default: 3pm-agent on PATH). */
  agentProgram?: string;
}

export interface StartOptions {
  /** Resolve once each row is ready and has outlived min_uptime, or reject with its last output. */
  wait?: boolean;
  /** Add an app whose name exists under the next free name. */
  force?: boolean;
  /** Add new apps without starting them. */
  stopped?: boolean;
  /** Reload an app whose name exists, instead of restarting it. */
  reload?: boolean;
}

export interface RestartOptions {
  /** Settings to change; null restores the default. */
  settings?: { [Key in keyof Settings]?: Settings[Key] | null };
  /** Merge this process's environment into the stored one. */
  updateEnv?: boolean;
  /** As for start. */
  wait?: boolean;
}

export interface EventsOptions {
  /** Begin with the remembered events after this time, such as an event's own (default: the time of the call). */
  since?: Date | string;
  /** Ends the iteration, without an error. */
  signal?: AbortSignal;
}

/** A client of the agent in one home. It holds no connection, so there is nothing to close. */
export class Client {
  constructor(options?: ClientOptions);
  readonly home: string;
  /** Starts apps with this process's environment, replacing those of their names. Starts an agent if none runs. */
  start(apps: App | readonly App[], options?: StartOptions): Promise<Result>;
  /** Restarts rows, and starts those that do not run. Starts an agent if none runs. */
  restart(targets: Targets, options?: RestartOptions): Promise<Result>;
  /** As restart, but replaces the rows of an app that shares a socket one by one, losing no request. */
  reload(targets: Targets, options?: RestartOptions): Promise<Result>;
  /** Stops rows, and resolves when their processes are gone. */
  stop(targets: Targets): Promise<Result>;
  /** Stops rows and removes them from the list. */
  delete(targets: Targets): Promise<Result>;
  /** Lists the targeted rows (default: all). */
  list(targets?: Targets): Promise<Row[]>;
  /** Follows every row's events, across an update or a crash of the agent. Throws no_agent once it is stopped. */
  events(options?: EventsOptions): AsyncGenerator<Event, void, undefined>;
}

export type ErrorKind =
  | 'invalid' // the request is wrong; nothing changed
  | 'not_found' // a target matches nothing; nothing changed
  | 'too_large' // past a stated limit; nothing changed
  | 'failed' // some rows failed
  | 'unsaved' // the app list could not be saved
  | 'unavailable' // the agent is shutting down, or does not answer
  | 'internal'
  | 'no_agent' // none runs, or none could be started
  | 'permission' // the agent is another user's
  | 'interrupted'; // the agent died before it answered; the command may have taken effect

export class ApiError extends Error {
  constructor(kind: ErrorKind, message: string, options?: { result?: Result; cause?: unknown });
  readonly kind: ErrorKind;
  /** What was done all the same, for failed and unsaved. */
  readonly result?: Result;
}
