import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type CfnResource, Stack, Token } from "aws-cdk-lib";
import { InstanceArchitecture, InstanceType } from "aws-cdk-lib/aws-ec2";
import type { PolicyStatement } from "aws-cdk-lib/aws-iam";
import { Asset } from "aws-cdk-lib/aws-s3-assets";
import type { Construct } from "constructs";
import { sha256 } from "./digest";
import { readAsset } from "./downloads";

const PACKAGE_DIR = join(__dirname, "..", "..");

type Architecture = "amd64" | "arm64";

export interface Installation {
  /** Lines of shell that install cfn-bootstrap, or else signal FAILURE and exit. */
  readonly lines: string[];
  readonly statements: PolicyStatement[];
}

/** Ships cfn-bootstrap as an asset. If the instance types leave the architecture open, it ships both builds. */
export function install(scope: Construct, resource: CfnResource, instanceTypes: string[]): Installation {
  const { region, urlSuffix, stackId } = Stack.of(scope);
  const statements: PolicyStatement[] = [];
  const commandFor = (architecture: Architecture): string => {
    const path = join(PACKAGE_DIR, "programs", `cfn-bootstrap-linux-${architecture}`);
    const asset = new Asset(scope, `Program-${architecture}`, { path });
    statements.push(readAsset(asset));
    return `install_cfn_bootstrap ${asset.httpUrl} ${region} ${sha256(readFileSync(path))}`;
  };
  const [only, ...others] = new Set(instanceTypes.map(architectureOf));
  const command =
    only !== undefined && others.length === 0
      ? commandFor(only)
      : `if [ "$(uname -m)" = aarch64 ]; then ${commandFor("arm64")}; else ${commandFor("amd64")}; fi`;
  const signal = `signal_failure https://cloudformation.${region}.${urlSuffix}/ ${stackId} ${resource.logicalId}`;
  const functions = readFileSync(join(PACKAGE_DIR, "install.sh"), "utf8");
  return { lines: [functions, `${command} || {`, `  ${signal}`, "  exit 1", "}"], statements };
}

function architectureOf(instanceType: string): Architecture | undefined {
  if (Token.isUnresolved(instanceType)) {
    return undefined;
  }
  try {
    return new InstanceType(instanceType).architecture === InstanceArchitecture.ARM_64 ? "arm64" : "amd64";
  } catch {
    return undefined; // CDK can't parse every name, such as u-6tb1.metal
  }
}
