import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Fn,
  aws_ec2 as ec2,
  aws_kms as kms,
  aws_s3 as s3,
  aws_s3_assets as assets,
  aws_secretsmanager as secrets,
  aws_ssm as ssm,
} from "aws-cdk-lib";
import { Annotations, Match } from "aws-cdk-lib/assertions";
import { InitSecret } from "../src";
import { fileWith, Fixture, initOf } from "./fixture";

test("a file with a secret is private, unless it has a mode of its own", () => {
  const stack = new Fixture();
  const secret = InitSecret.fromSecretsManager(new secrets.Secret(stack, "Secret"), { jsonField: "password" });
  const init = initOf(
    ec2.InitFile.fromString("/text", `password=${secret}`),
    ec2.InitFile.fromObject("/object", { nested: [secret] }),
    ec2.InitFile.fromString("/sub", Fn.sub("password=${it}", { it: secret })),
    ec2.InitFile.fromString("/group", secret, { group: "app" }),
    ec2.InitFile.fromString("/mode", secret, { mode: "000400" }),
    ec2.InitFile.fromString("/plain", "text"),
  );
  const files = stack.apply({ init }).configs.config?.files ?? {};

  const modes = Object.values(files).map((file) => file.mode);
  assert.deepEqual(modes, ["000600", "000600", "000600", "000640", "000400", "000644"]);
  assert.deepEqual(files["/text"]?.content, {
    "Fn::Join": ["", ["password={{instance:secretsmanager:", { Ref: "SecretA720EF05" }, ":SecretString:password}}"]],
  });
  assert.deepEqual(stack.resourcesFor("secretsmanager:GetSecretValue"), ['{"Ref":"SecretA720EF05"}']);
  assert.deepEqual(stack.resourcesFor("secretsmanager:DescribeSecret"), []);
});

test("a secret that is imported by name is granted with the suffix that AWS adds", () => {
  const stack = new Fixture();
  stack.apply({ init: fileWith(InitSecret.fromSecretsManager(secrets.Secret.fromSecretNameV2(stack, "S", "db"))) });
  assert.match(stack.resourcesFor("secretsmanager:GetSecretValue").join(), /:secret:db-\?{6}"/);
});

const usesOfKeys: Record<string, (stack: Fixture, encryptionKey: kms.IKey) => unknown> = {
  "a secret": (stack, encryptionKey) =>
    stack.apply({ init: fileWith(InitSecret.fromSecretsManager(new secrets.Secret(stack, "S", { encryptionKey }))) }),
  "a parameter": (stack, encryptionKey) => {
    const attributes = { parameterName: "/p", encryptionKey };
    const parameter = ssm.StringParameter.fromSecureStringParameterAttributes(stack, "P", attributes);
    return stack.apply({ init: fileWith(InitSecret.fromSsmParameter(parameter)) });
  },
  "an object": (stack, encryptionKey) =>
    stack.apply({ init: initOf(ec2.InitFile.fromS3Object("/f", new s3.Bucket(stack, "B", { encryptionKey }), "k")) }),
  "the rollouts' bucket": (stack, encryptionKey) =>
    stack.apply({ bucket: new s3.Bucket(stack, "B", { encryptionKey }) }),
};

for (const [what, use] of Object.entries(usesOfKeys)) {
  test(`the hosts may decrypt ${what} that has a key of its own`, () => {
    const stack = new Fixture();
    use(stack, new kms.Key(stack, "Key"));
    const key = ['{"Fn::GetAtt":["Key961B73FD","Arn"]}'];
    assert.deepEqual(stack.resourcesFor("kms:Decrypt"), key);
    assert.deepEqual(stack.resourcesFor("kms:GenerateDataKey"), what === "the rollouts' bucket" ? key : []);
  });
}

test("the hosts may read the Init's own assets, and no others", () => {
  const stack = new Fixture();
  const used = new assets.Asset(stack, "Used", { path: __filename });
  const unused = new assets.Asset(stack, "Unused", { path: __dirname });
  stack.apply({ init: initOf(ec2.InitFile.fromExistingAsset("/f", used)) });

  const readable = stack.resourcesFor("s3:GetObject").filter((resource) => resource.includes("-assets-"));
  assert.equal(readable.length, 2, "the program and the file");
  assert.ok(readable.join().includes(used.assetHash));
  assert.ok(!readable.join().includes(unused.assetHash) && !readable.join().includes("*"));
});

test("a service without a restart handle restarts after the last config, and one with a handle is left alone", () => {
  const stack = new Fixture();
  const handle = new ec2.InitServiceRestartHandle();
  const configs = {
    first: new ec2.InitConfig([
      ec2.InitFile.fromString("/key", InitSecret.fromSecretsManager(new secrets.Secret(stack, "Secret"))),
      ec2.InitSource.fromUrl("/site", "https://example.test/site.zip"),
      ...["early", "db", "stopped"].map((name) => ec2.InitService.enable(name)),
    ]),
    last: new ec2.InitConfig([
      ec2.InitFile.fromString("/db", "db", { serviceRestartHandles: [handle] }),
      ec2.InitService.enable("late"),
      ec2.InitService.enable("db", { serviceRestartHandle: handle }),
      ec2.InitService.disable("stopped"),
    ]),
    unused: new ec2.InitConfig([ec2.InitService.enable("unused")]),
  };
  const init = ec2.CloudFormationInit.fromConfigSets({ configSets: { default: ["first", "last"] }, configs });
  const { first, last } = stack.apply({ init }).configs;

  const running = { enabled: true, ensureRunning: true };
  const always = { commands: ["restart-services"], files: ["/key"] };
  assert.deepEqual(first?.services, {
    sysvinit: { early: { ...running, files: ["/key"], sources: ["/site"] }, db: running, stopped: running },
  });
  assert.deepEqual(last?.services, {
    sysvinit: {
      early: { ensureRunning: true, ...always },
      late: { ...running, ...always },
      db: { ...running, files: ["/db"] },
      stopped: { enabled: false, ensureRunning: false },
    },
  });
});

test("a secret that every user can read gets a warning", () => {
  const stack = new Fixture();
  const secret = InitSecret.fromSecretsManager(new secrets.Secret(stack, "Secret"));
  stack.apply({ init: initOf(ec2.InitFile.fromString("/script", secret, { mode: "000755" })) });
  Annotations.fromStack(stack).hasWarning("/Test/Init", Match.stringLikeRegexp("/script has an InitSecret"));
});

test("a key that is known by its alias is granted by that", () => {
  const stack = new Fixture();
  const encryptionKey = kms.Alias.fromAliasName(stack, "Key", "alias/app");
  const attributes = { parameterName: "/p", encryptionKey };
  const parameter = ssm.StringParameter.fromSecureStringParameterAttributes(stack, "P", attributes);
  stack.apply({ init: fileWith(InitSecret.fromSsmParameter(parameter)) });
  assert.match(stack.resourcesFor("kms:Decrypt").join(), /:key\/\*"/);
  assert.match(JSON.stringify(stack.only("AWS::IAM::Policy")), /"kms:ResourceAliases":"alias\/app"/);
});
