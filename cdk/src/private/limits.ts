import { Duration } from "aws-cdk-lib";
import type { Construct } from "constructs";
import type { InitOptions } from "../init-options";
import { refusal } from "./refusal";

/** How often a host looks for an update. */
export const POLL_INTERVAL = Duration.minutes(1);
/** The allowances for launching a host and installing cfn-bootstrap, and for undoing a run. */
const LAUNCH = Duration.minutes(5);
const UNDO = Duration.minutes(3);

/** A host's time limits, and the stack's timeouts that follow from them. */
export class Limits {
  public readonly run: Duration;
  public readonly health: Duration;
  public readonly secretRefresh: Duration;
  /** The longest that a host takes to report a failure: a run, its checks, the rollback, and the checks again. */
  public readonly turn: Duration;
  /** The same for a new host, from its launch. */
  public readonly boot: Duration;

  public constructor(scope: Construct, options: InitOptions) {
    const checked = (
      name: "timeout" | "healthCheckTimeout" | "secretRefreshInterval",
      fallback: Duration,
    ): Duration => {
      const duration = options[name] ?? fallback;
      if (duration.isUnresolved() || duration.toMilliseconds() === 0 || duration.toMilliseconds() % 1000 !== 0) {
        throw refusal(scope, `${name} must be a whole number of seconds above zero, and known at synthesis`);
      }
      return duration;
    };
    this.run = checked("timeout", Duration.minutes(10));
    this.health = checked("healthCheckTimeout", Duration.minutes(1));
    this.secretRefresh = checked("secretRefreshInterval", Duration.hours(1));
    this.turn = this.run.plus(this.health).plus(UNDO).plus(this.health);
    this.boot = LAUNCH.plus(this.turn);
  }

  /** Refuses limits with which a new host could take longer than CloudFormation is able to wait. */
  public requireBootWithin(scope: Construct, longest: Duration): void {
    if (this.boot.toSeconds() > longest.toSeconds()) {
      const minutes = longest.toMinutes() - LAUNCH.toMinutes() - UNDO.toMinutes();
      throw refusal(
        scope,
        `timeout and twice healthCheckTimeout may add up to ${minutes} minutes, ` +
          `as CloudFormation waits at most ${longest.toHumanString()} for a new instance`,
      );
    }
  }
}
