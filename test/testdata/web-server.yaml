packages:
  ${VALUE}: {web: []}
groups: {staff2: {}}
users: {web: {groups: [staff2]}}
files:
  /etc/web/site.conf: {content: listen, owner: web, mode: "000640"}
commands:
  configure: {command: "[ ! -e /broken ] || ! echo the database is down"}
services:
  sysvinit:
    web: {enabled: true, ensureRunning: true, files: [/etc/web/site.conf]}
