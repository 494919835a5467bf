import type { Duration } from "aws-cdk-lib";
import type { CloudFormationInit } from "aws-cdk-lib/aws-ec2";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import type { HealthCheck } from "./health-check";

/**
 * What to apply to a host, and how to tell that it worked.
 *
 * A change to `init` is made in place. The other options are in UserData, so a change to them replaces the hosts.
 */
export interface InitOptions {
  /**
   * The packages, files, commands and services. Every update runs all of its commands again.
   *
   * It is read when the construct is created, so elements that are added later are left out.
   */
  readonly init: CloudFormationInit;

  /** The checks that tell a good host from a bad one. There must be at least one. */
  readonly healthChecks: HealthCheck[];

  /**
   * The configSets of `init` to run.
   *
   * @default ["default"]
   */
  readonly configSets?: string[];

  /**
   * How long one host may take to apply `init`.
   *
   * @default Duration.minutes(10)
   */
  readonly timeout?: Duration;

  /**
   * How long the health checks may then take to pass. A host serves a bad update for this long.
   *
   * @default Duration.minutes(1)
   */
  readonly healthCheckTimeout?: Duration;

  /**
   * How often each host looks for new values of its secrets. An old value must stay valid for this long.
   *
   * @default Duration.hours(1)
   */
  readonly secretRefreshInterval?: Duration;

  /**
   * The bucket for failure reports and a group's rollouts, which go below `cfn-bootstrap/`.
   *
   * @default - a new, private bucket, which is retained so that a stack's rollback doesn't delete the failure reports
   */
  readonly bucket?: IBucket;
}
