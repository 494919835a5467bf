import { Annotations } from "aws-cdk-lib";
import type { Construct } from "constructs";
import type { Config, File } from "./config";
import { refusal } from "./refusal";
import { SecretReference } from "./secret-reference";
import { tokensIn, toJson } from "./tokens";

export function secretsIn(scope: Construct, value: unknown): SecretReference[] {
  return tokensIn(scope, value).filter((token) => token instanceof SecretReference);
}

/** Throws if a config has a secret that would not work or would leak. Makes the files that hold secrets private. */
export function protectSecrets(scope: Construct, name: string, config: Config): void {
  const files = Object.entries(config.files ?? {}).map(([path, file]) => [path, { ...file, content: undefined }]);
  const commands = Object.values(config.commands ?? {}).map((command) => ({ ...command, env: undefined }));
  if (secretsIn(scope, { ...config, files, commands }).length > 0) {
    throw refusal(
      scope,
      `the config ${name} has an InitSecret outside an InitFile's content and an InitCommand's env; ` +
        'a secret must never become shell, so give a command its secret in env, and write "$NAME"',
    );
  }
  for (const [path, file] of secretFilesOf(scope, config)) {
    protectFile(scope, path, file);
  }
}

export function secretFilesOf(scope: Construct, config: Config): [string, File][] {
  return Object.entries(config.files ?? {}).filter(([, file]) => secretsIn(scope, file).length > 0);
}

function protectFile(scope: Construct, path: string, file: File): void {
  if (file.encoding === "base64" || toJson(scope, file).includes('{"Fn::Base64":')) {
    throw refusal(scope, `${path} has an InitSecret and base64, in which a host can't find it; use plain text`);
  }
  if (/\/systemd\/(system|user)\//.test(path)) {
    throw refusal(
      scope,
      `the unit ${path} has an InitSecret, which systemctl would show to every user; ` +
        "put it in an InitFile of its own, and name that in environmentFiles",
    );
  }
  // CDK gives every file this mode unless it is told otherwise.
  if (file.mode === "000644") {
    file.mode = file.group === "root" ? "000600" : "000640";
  } else if (/[4-7]$/.test(file.mode ?? "")) {
    const warning = `${path} has an InitSecret, and its mode lets every user of the host read it`;
    Annotations.of(scope).addWarningV2("cdk-cfn-bootstrap:readableSecret", warning);
  }
}
