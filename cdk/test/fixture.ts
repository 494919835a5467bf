import { App, Stack, aws_autoscaling as autoscaling, aws_ec2 as ec2 } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { AutoScalingGroupInit, HealthCheck, type InitOptions } from "../src";

export const machineImage = ec2.MachineImage.latestAmazonLinux2023();
export const instanceType = new ec2.InstanceType("t3.micro");
export const healthChecks = [HealthCheck.tcp(80)];

export function initOf(...elements: ec2.InitElement[]): ec2.CloudFormationInit {
  return ec2.CloudFormationInit.fromElements(...elements);
}

export function fileWith(content: string): ec2.CloudFormationInit {
  return initOf(ec2.InitFile.fromString("/etc/app", content));
}

interface Resource {
  Properties: Record<string, unknown>;
  Metadata: Record<string, unknown>;
  CreationPolicy?: unknown;
  UpdatePolicy?: Record<string, unknown>;
  DependsOn?: string[];
}

interface Statement {
  Action: string | string[];
  Resource: unknown;
}

/** A stack with a VPC, and short ways to add a group and to read the template. */
export class Fixture extends Stack {
  public readonly vpc = new ec2.Vpc(this, "Vpc", { maxAzs: 1 });

  public constructor(launchTemplates = true) {
    const flag = "@aws-cdk/aws-autoscaling:generateLaunchTemplateInsteadOfLaunchConfig";
    super(new App({ context: { [flag]: launchTemplates } }), "Test");
  }

  public sibling(id: string): Stack {
    return new Stack(App.of(this), id);
  }

  public group(props: Partial<autoscaling.AutoScalingGroupProps> = {}, id = "Group"): autoscaling.AutoScalingGroup {
    const launch = (props.launchTemplate ?? props.mixedInstancesPolicy) ? {} : { instanceType, machineImage };
    return new autoscaling.AutoScalingGroup(this, id, { vpc: this.vpc, ...launch, ...props });
  }

  public apply(options: Partial<InitOptions> = {}, autoScalingGroup = this.group()): this {
    new AutoScalingGroupInit(this, "Init", { autoScalingGroup, init: fileWith("a"), healthChecks, ...options });
    return this;
  }

  /** Returns the template's only resource of a type. */
  public only(type: string): Resource & { id: string } {
    const found = Object.entries(Template.fromStack(this).findResources(type));
    const [first] = found;
    if (first === undefined || found.length > 1) {
      throw new Error(`there are ${found.length} of ${type}`);
    }
    return { ...(first[1] as Resource), id: first[0] };
  }

  public get gate(): Resource & { id: string } {
    return this.only("AWS::CloudFormation::WaitCondition");
  }

  public get asg(): Resource & { id: string } {
    return this.only("AWS::AutoScaling::AutoScalingGroup");
  }

  public get launchData(): string {
    return JSON.stringify(this.only("AWS::EC2::LaunchTemplate").Properties);
  }

  public get configs(): Record<string, { files: Record<string, Record<string, unknown>>; services: unknown }> {
    return this.asg.Metadata["AWS::CloudFormation::Init"] as typeof this.configs;
  }

  /** Returns, as JSON, each resource on which the policy allows an action. */
  public resourcesFor(action: string): string[] {
    const document = this.only("AWS::IAM::Policy").Properties.PolicyDocument as { Statement: Statement[] };
    const statements = document.Statement.filter((s) => [s.Action].flat().includes(action));
    return statements.map((s) => JSON.stringify(s.Resource));
  }
}
