import { Duration } from "aws-cdk-lib";
import type { Instance } from "aws-cdk-lib/aws-ec2";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import { Construct } from "constructs";
import type { InitOptions } from "./init-options";
import { HostSetup } from "./private/host";
import { refusal } from "./private/refusal";
import { toJson } from "./private/tokens";

/** Properties for an `InstanceInit`. */
export interface InstanceInitProps extends InitOptions {
  /** The instance. It must have `userDataCausesReplacement: true`, and no `init` of its own. */
  readonly instance: Instance;
}

/**
 * Applies an Init to an instance at its first boot, and in place whenever the Init changes.
 *
 * If an update fails, the instance rolls itself back, and the deployment fails with the reason.
 */
export class InstanceInit extends Construct {
  /** The bucket that has the reports. */
  public readonly bucket: IBucket;

  /** Where failures are reported, as `cfn-bootstrap reports` takes it. */
  public readonly reportsUrl: string;

  public constructor(scope: Construct, id: string, props: InstanceInitProps) {
    super(scope, id);
    const { instance: resource, osType, role, userData } = props.instance;
    const logicalId = toJson(resource, resource.logicalId);
    const setup = new HostSetup(this, props, {
      resource,
      osType,
      role,
      userData,
      subnetIds: [resource.subnetId, resource.networkInterfaces],
      instanceTypes: resource.instanceType === undefined ? [] : [resource.instanceType],
      initialCount: 1,
      count: () => 1,
    });
    setup.limits.requireBootWithin(this, Duration.hours(12));
    // With userDataCausesReplacement, the logical id changes with UserData. The user must opt in to losing a disk.
    if (toJson(resource, resource.logicalId) === logicalId) {
      throw refusal(
        this,
        `give ${props.instance.node.path} userDataCausesReplacement: true. An instance runs UserData only once, so it ` +
          "would ignore new health checks, timeouts or a new cfn-bootstrap. Such a change then replaces the instance " +
          "and its root volume. A change to init is made in place.",
      );
    }
    this.bucket = setup.storage.bucket;
    this.reportsUrl = setup.storage.output("Reports", "reports");
  }
}
