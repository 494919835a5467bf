/** The parts of an Init's config that matter here, as CDK renders them. */
export interface Config {
  files?: Record<string, File>;
  sources?: Record<string, string>;
  commands?: Record<string, Record<string, unknown>>;
  /** By service manager, and then by name. */
  services?: Record<string, Record<string, Service>>;
}

export interface File {
  content?: unknown;
  encoding?: string;
  mode?: string;
  group?: string;
}

export interface Service {
  ensureRunning?: boolean;
  files?: string[];
  sources?: string[];
  commands?: string[];
  packages?: unknown;
}
