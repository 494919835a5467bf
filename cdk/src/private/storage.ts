import { Aws, CfnOutput, type CfnResource, RemovalPolicy, Validations } from "aws-cdk-lib";
import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import { BlockPublicAccess, Bucket, BucketEncryption, type IBucket } from "aws-cdk-lib/aws-s3";
import type { Construct } from "constructs";
import { allowKey } from "./keys";

type Folder = "reports" | "fleet";

/** The bucket in which the hosts of one resource keep their reports and their rollouts. */
export class Storage {
  public readonly bucket: IBucket;

  public constructor(
    private readonly scope: Construct,
    private readonly resource: CfnResource,
    bucket: IBucket | undefined,
  ) {
    this.bucket = bucket ?? createBucket(scope);
  }

  /** Returns a folder's URL, as cfn-init takes it. cfn-init adds the stack and the resource. */
  public urlOf(folder: Folder): string {
    return `s3://${this.bucket.bucketName}/cfn-bootstrap/${folder}/`;
  }

  /** Shows this stack's part of a folder among the outputs, for `cfn-bootstrap reports` or `fleet`, and returns it. */
  public output(id: string, folder: Folder): string {
    const value = `${this.urlOf(folder)}${Aws.STACK_NAME}/`;
    new CfnOutput(this.scope, id, { value, description: `The place for: cfn-bootstrap ${folder} PLACE` });
    return value;
  }

  /** Returns the right to the objects that match a pattern, within this resource's part of a folder. */
  public allow(actions: string[], folder: Folder, pattern: string): PolicyStatement {
    const key = `cfn-bootstrap/${folder}/${Aws.STACK_NAME}/${this.resource.logicalId}/${pattern}`;
    return new PolicyStatement({ actions, resources: [this.bucket.arnForObjects(key)] });
  }

  /** Returns the right to use the bucket's key through S3, if it has a key of its own. */
  public allowKey(action: string): PolicyStatement[] {
    return allowKey(this.bucket.encryptionKey, action, "s3");
  }
}

function createBucket(scope: Construct): Bucket {
  const bucket = new Bucket(scope, "Bucket", {
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    encryption: BucketEncryption.S3_MANAGED,
    enforceSSL: true,
    removalPolicy: RemovalPolicy.RETAIN,
  });
  Validations.of(bucket).acknowledge({
    id: "AwsSolutions-S1",
    reason: "Access logs need a second bucket. Where they are required, give the construct a bucket that has them.",
  });
  return bucket;
}
