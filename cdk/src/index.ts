export * from "./auto-scaling-group-init";
export * from "./health-check";
export * from "./init-options";
export * from "./init-secret";
export * from "./instance-init";
