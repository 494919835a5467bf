import assert from "node:assert/strict";
import { test } from "node:test";
import {
  CfnCondition,
  CfnParameter,
  Duration,
  Fn,
  aws_autoscaling as autoscaling,
  aws_ec2 as ec2,
  aws_iam as iam,
  aws_secretsmanager as secrets,
  aws_ssm as ssm,
} from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { AutoScalingGroupInit, HealthCheck, InitSecret, InstanceInit } from "../src";
import { fileWith, Fixture, healthChecks, initOf, instanceType, machineImage } from "./fixture";

function refuses(what: string, message: RegExp, build: (stack: Fixture) => unknown): void {
  test(`refuses ${what}`, () => {
    const stack = new Fixture();
    assert.throws(() => {
      build(stack);
      Template.fromStack(stack);
    }, message);
  });
}

function secretOf(stack: Fixture): string {
  return InitSecret.fromSecretsManager(new secrets.Secret(stack, "Secret"));
}

function launchTemplateOf(stack: Fixture): ec2.LaunchTemplate {
  const role = new iam.Role(stack, "Role", { assumedBy: new iam.ServicePrincipal("ec2.amazonaws.com") });
  return new ec2.LaunchTemplate(stack, "Launch", {
    instanceType,
    machineImage,
    role,
    userData: ec2.UserData.forLinux(),
  });
}

refuses("Windows", /Test\/Init: only Linux/, (stack) => {
  const windows = ec2.MachineImage.latestWindows(ec2.WindowsVersion.WINDOWS_SERVER_2022_ENGLISH_CORE_BASE);
  stack.apply({}, stack.group({ machineImage: windows }));
});
refuses("a second Init", /Test\/Group has an Init already/, (stack) =>
  stack.apply({}, stack.group({ init: fileWith("a"), signals: autoscaling.Signals.waitForAll() })),
);
refuses("another stack's group", /must be in the same stack as Test\/Group/, (stack) => {
  const props = { autoScalingGroup: stack.group(), init: fileWith("a"), healthChecks };
  new AutoScalingGroupInit(stack.sibling("Other"), "Init", props);
});
refuses("an imported group", /is imported/, (stack) => {
  const imported = autoscaling.AutoScalingGroup.fromAutoScalingGroupName(stack, "Group", "name");
  stack.apply({}, imported as never);
});
refuses("cloud-config", /must be a shell script/, (stack) =>
  stack.apply({}, stack.group({ userData: ec2.UserData.custom("#cloud-config") })),
);
refuses("a launch template without a role", /with a role and userData/, (stack) =>
  stack.apply({}, stack.group({ launchTemplate: new ec2.LaunchTemplate(stack, "L", { instanceType, machineImage }) })),
);
refuses("a shared launch template", /shares its UserData or its launch template with Test\/Second/, (stack) => {
  const launchTemplate = launchTemplateOf(stack);
  stack.apply({}, stack.group({ launchTemplate })).group({ launchTemplate }, "Second");
});
refuses("two instances with one UserData", /Test\/First shares its UserData .* with Test\/Second/, (stack) => {
  const userData = ec2.UserData.forLinux();
  const props = { vpc: stack.vpc, instanceType, machineImage, userData, userDataCausesReplacement: true };
  new InstanceInit(stack, "Init", {
    instance: new ec2.Instance(stack, "First", props),
    init: fileWith("a"),
    healthChecks,
  });
  new ec2.Instance(stack, "Second", props);
});
refuses("weights", /weightedCapacity/, (stack) => {
  const launchTemplateOverrides = [{ instanceType, weightedCapacity: 2 }];
  const mixedInstancesPolicy = { launchTemplate: launchTemplateOf(stack), launchTemplateOverrides };
  stack.apply({}, stack.group({ mixedInstancesPolicy }));
});
refuses("a warm pool", /can't have a warm pool/, (stack) => {
  const group = stack.group();
  stack.apply({}, group);
  group.addWarmPool();
});
refuses("a group that may be empty", /minCapacity of at least 1/, (stack) =>
  stack.apply({}, stack.group({ minCapacity: 0 })),
);
refuses("a capacity from a parameter", /must be plain numbers/, (stack) =>
  stack.apply({}, stack.group({ minCapacity: new CfnParameter(stack, "Size", { type: "Number" }).valueAsNumber })),
);
refuses("an instance that would ignore new UserData", /give Test\/Server userDataCausesReplacement/, (stack) => {
  const instance = new ec2.Instance(stack, "Server", { vpc: stack.vpc, instanceType, machineImage });
  new InstanceInit(stack, "Init", { instance, init: fileWith("a"), healthChecks });
});

refuses("no health check", /at least one health check/, (stack) => stack.apply({ healthChecks: [] }));
refuses("a check that is no URL", /takes a URL/, () => HealthCheck.http("/health"));
refuses("a check of no port", /takes a port/, () => HealthCheck.tcp(0));
refuses("a check of no unit", /takes the name of a unit/, () => HealthCheck.unit("a b"));
refuses("a check of several lines", /takes one line/, () => HealthCheck.command("a\nb"));
refuses("a secret in a check", /can't hold a secret/, (stack) => HealthCheck.command(`check ${secretOf(stack)}`));
refuses("an unknown configSet", /is \[web\], but init has these to choose from: default/, (stack) =>
  stack.apply({ configSets: ["web"] }),
);
refuses("no time at all", /timeout must be a whole number/, (stack) => stack.apply({ timeout: Duration.seconds(0) }));
refuses("more time than a rolling update has", /may add up to 52 minutes/, (stack) =>
  stack.apply({ timeout: Duration.minutes(51) }),
);

refuses("a parameter", /depends on the parameter Test\/Greeting/, (stack) =>
  stack.apply({ init: fileWith(`say ${new CfnParameter(stack, "Greeting").valueAsString}`) }),
);
refuses("a value from Parameter Store", /InitSecret.fromSsmParameter/, (stack) =>
  stack.apply({ init: fileWith(ssm.StringParameter.valueForStringParameter(stack, "/app/name")) }),
);
refuses("a condition", /depends on the condition Test\/Is/, (stack) => {
  const condition = new CfnCondition(stack, "Is", { expression: Fn.conditionEquals(stack.region, "a") });
  stack.apply({ init: fileWith(Fn.conditionIf(condition.logicalId, "a", "b").toString()) });
});
for (const value of [Fn.sub("say ${Greeting}"), Fn.ref("Greeting")]) {
  refuses("a parameter by its name", /depends on the parameter Test\/Greeting/, (stack) => {
    new CfnParameter(stack, "Greeting");
    stack.apply({ init: fileWith(value) });
  });
}
refuses("the group's own name", /^Error: Test\/Init: init refers to its own/, (stack) => {
  const group = stack.group();
  stack.apply({ init: fileWith(group.autoScalingGroupName) }, group);
});
refuses("a group with a condition", /can't have a CfnCondition/, (stack) => {
  const group = stack.group();
  stack.apply({}, group);
  const expression = Fn.conditionEquals(stack.region, "a");
  (group.node.defaultChild as autoscaling.CfnAutoScalingGroup).cfnOptions.condition = new CfnCondition(stack, "Is", {
    expression,
  });
});
refuses("a secret in base64", /has an InitSecret and base64/, (stack) =>
  stack.apply({ init: fileWith(Fn.base64(secretOf(stack))) }),
);
refuses("a secret in a unit", /systemctl would show/, (stack) => {
  const options = { command: "/bin/app", environmentVariables: { KEY: secretOf(stack) } };
  stack.apply({ init: initOf(ec2.InitService.systemdConfigFile("app", options)) });
});
refuses("a SecretValue", /use InitSecret/, (stack) =>
  stack.apply({ init: fileWith(new secrets.Secret(stack, "Secret").secretValue.unsafeUnwrap()) }),
);
refuses("a secret in a command's text", /must never become shell/, (stack) =>
  stack.apply({ init: initOf(ec2.InitCommand.shellCommand(`login ${secretOf(stack)}`)) }),
);
refuses("a secret in a URL", /outside an InitFile's content/, (stack) =>
  stack.apply({ init: initOf(ec2.InitFile.fromUrl("/f", `https://example.test/?key=${secretOf(stack)}`)) }),
);
refuses("a field with a colon", /jsonField can't/, (stack) =>
  InitSecret.fromSecretsManager(new secrets.Secret(stack, "Secret"), { jsonField: "a:b" }),
);
