import { createHash } from "node:crypto";

/** Returns the SHA-256 of some content, in hex. */
export function sha256(content: string | Buffer): string {
  return createHash("sha256").update(content).digest("hex");
}
