import type { Config, Service } from "./config";

/**
 * A command that does nothing. Commands run at every update, so a service that lists it restarts at every update.
 * It has no `undo`, since cfn-lint refuses that key.
 */
const TRIGGER = "restart-services";

/**
 * Makes each running service that has no restart handle restart after every update, and when a secret is rotated.
 *
 * An Init that was written for new instances needs no handles. After an in-place update, its service would keep running
 * with the old files, and still pass the health checks.
 *
 * @param configs the configs that are run, in order
 * @param secretFiles the paths of their files with a secret
 */
export function restartAtEveryUpdate(configs: Config[], secretFiles: string[]): void {
  const last = configs.at(-1);
  if (last === undefined) {
    return;
  }
  const entries = configs.flatMap(servicesOf);
  const handled = new Set(entries.filter(({ service }) => hasHandle(service)).map(({ name }) => name));
  // Where several configs have a service, the last of them says whether it is to run.
  for (const { config, manager, name, service } of new Map(entries.map((entry) => [entry.name, entry])).values()) {
    if (handled.has(name) || !service.ensureRunning) {
      continue;
    }
    if (config !== last) {
      // The commands of later configs may count on the service having its own config's new files.
      service.files = Object.keys(config.files ?? {});
      service.sources = Object.keys(config.sources ?? {});
    }
    last.commands = { ...last.commands, [TRIGGER]: { command: "true" } };
    const byName = ((last.services ??= {})[manager] ??= {});
    byName[name] = { ...byName[name], ensureRunning: true, commands: [TRIGGER], files: secretFiles };
  }
}

function servicesOf(config: Config): { config: Config; manager: string; name: string; service: Service }[] {
  return Object.entries(config.services ?? {}).flatMap(([manager, byName]) =>
    Object.entries(byName).map(([name, service]) => ({ config, manager, name, service })),
  );
}

function hasHandle(service: Service): boolean {
  return (service.files ?? service.sources ?? service.commands ?? service.packages) !== undefined;
}
