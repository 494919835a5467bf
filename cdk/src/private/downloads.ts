import { type AddToPrincipalPolicyResult, type IRole, PolicyStatement } from "aws-cdk-lib/aws-iam";
import { Asset } from "aws-cdk-lib/aws-s3-assets";
import { DependencyGroup, type IConstruct } from "constructs";

/** Returns the right to download one asset, and no other in its bucket. */
export function readAsset(asset: Asset): PolicyStatement {
  return new PolicyStatement({ actions: ["s3:GetObject"], resources: [asset.bucket.arnForObjects(asset.s3ObjectKey)] });
}

/**
 * Finds the minimal permissions for an Init's downloads.
 *
 * CDK would grant access to every asset in the account, the listing of buckets, and CloudFormation calls that need no
 * role. So the Init is given a stand-in for the role, which only records the statements that CDK adds.
 */
export class DownloadGrants {
  public readonly standIn: IRole;
  private readonly asked: PolicyStatement[] = [];

  public constructor(role: IRole) {
    const record = (statement: PolicyStatement): AddToPrincipalPolicyResult => {
      this.asked.push(statement);
      return { statementAdded: true, policyDependable: new DependencyGroup() };
    };
    this.standIn = Object.create(role, {
      grantPrincipal: { get: () => this.standIn },
      addToPrincipalPolicy: { value: record },
    }) as IRole;
  }

  /** Returns the statements for the Init's Metadata, once that has been attached with the stand-in. */
  public statements(scope: IConstruct, metadata: unknown): PolicyStatement[] {
    const text = JSON.stringify(metadata);
    const assets = scope.node.root.node.findAll().filter((c) => c instanceof Asset);
    return [...assets.filter((asset) => text.includes(asset.httpUrl)).map(readAsset), ...this.asked.flatMap(narrow)];
  }
}

function narrow(statement: PolicyStatement): PolicyStatement[] {
  if (statement.actions.includes("kms:Decrypt")) {
    return [statement.copy({ actions: ["kms:Decrypt"] })];
  }
  // A read from S3 names the bucket, and then the object. For an asset, that is all of the bucket's objects.
  const object = statement.resources[1];
  if (statement.actions.includes("s3:GetObject*") && object !== undefined && !object.endsWith("/*")) {
    return [new PolicyStatement({ actions: ["s3:GetObject"], resources: [object] })];
  }
  return [];
}
