import { CfnMapping, CfnResource, CfnWaitCondition, CfnWaitConditionHandle, Duration, Lazy, Stack } from "aws-cdk-lib";
import { Construct } from "constructs";
import { sha256 } from "./digest";
import { definitionOf, sourcesOf, toJson } from "./tokens";

/** CloudFormation's limit on a wait condition. */
const LONGEST_WAIT = Duration.hours(12);

export interface GateProps {
  /** The instance or the group. Its Metadata gets the gate's handle. */
  readonly resource: CfnResource;
  /** What the hosts apply. */
  readonly content: unknown;
  /** Returns how many hosts must answer. It is called at synthesis, once the group is complete. */
  readonly count: () => number;
  /** The longest that a host takes to notice an update, and the longest that it takes to apply one. */
  readonly notice: Duration;
  readonly turn: Duration;
}

/**
 * The wait condition at which a deployment waits for the hosts.
 *
 * A wait condition waits only when it is created, and can't be updated. So its logical id includes a digest of the
 * content and of its own properties, and any change to them creates a new wait condition with a new handle.
 */
export class Gate extends Construct {
  public constructor(scope: Construct, id: string, props: GateProps) {
    super(scope, id);
    const seconds = (): number => {
      const rollout = props.notice.toSeconds() + roundsFor(props.count()) * props.turn.toSeconds();
      return Math.min(rollout, LONGEST_WAIT.toSeconds());
    };
    const handle = new CfnWaitConditionHandle(this, "Handle");
    const condition = new CfnWaitCondition(this, "Resource", {
      handle: handle.ref,
      count: Lazy.uncachedNumber({ produce: props.count }),
      timeout: Lazy.uncachedString({ produce: () => String(seconds()) }),
    });
    condition.node.addDependency(props.resource);
    props.resource.addMetadata("cfn-bootstrap", { gate: handle.ref });

    const digest = (): string =>
      sha256(JSON.stringify([props.count(), seconds(), describe(props.resource, props.content)]));
    for (const element of [handle, condition]) {
      const name = Stack.of(this).getLogicalId(element);
      element.overrideLogicalId(Lazy.uncachedString({ produce: () => name + digest().slice(0, 16) }));
    }
  }
}

/** Returns the rounds of a rollout. In each, one host updates, or a quarter of those that already have. */
function roundsFor(hosts: number): number {
  let rounds = 0;
  for (let done = 0; done < hosts; done += Math.max(1, Math.floor(done / 4))) {
    rounds++;
  }
  return rounds;
}

/**
 * Returns the content, and the definition of everything that it takes a value from. Replacing a database, for example,
 * gives the hosts a new address to apply, although the content's text is unchanged.
 */
function describe(resource: CfnResource, content: unknown): string[] {
  const sources = new Set(sourcesOf(resource, content));
  const definitions = [toJson(resource, content)];
  for (const source of sources) {
    if (source instanceof CfnMapping) {
      definitions.push(toJson(source, definitionOf(source)));
    } else if (CfnResource.isCfnResource(source) && source !== resource) {
      // The hosts' own resource is skipped, since its Metadata names the gate, whose name is being computed.
      // An Init that leads back to it is a circular dependency, which CloudFormation reports.
      const definition = definitionOf(source);
      sourcesOf(source, definition).forEach((next) => sources.add(next));
      definitions.push(propertiesOf(source, definition));
    }
  }
  return definitions;
}

/** Returns a resource's Properties as JSON. Its Metadata is left out, as that varies with the flags of `cdk synth`. */
function propertiesOf(resource: CfnResource, definition: unknown): string {
  const resolved = Stack.of(resource).resolve(definition) as { Resources?: Record<string, { Properties?: unknown }> };
  return JSON.stringify(Object.values(resolved.Resources ?? {}).map((r) => r.Properties));
}
