package lint

import (
	"cmp"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/template"
)

// roleUse is something that needs the instance's role.
type roleUse struct {
	what     string
	pos      document.Pos
	severity initconfig.Severity
	// name is the name of the role that is asked for, or "" if any role will do.
	name string
}

// checkRoles checks that the instance has the role that its UserData needs, including the runs of cfn-init there.
func (l *linter) checkRoles(b boot) {
	if b.userData == nil {
		return
	}
	profile, known := b.profile()
	for _, use := range l.roleUses(b) {
		if l.reportWrongRole(b, use, profile) {
			return
		}
		if profile == nil && known && !l.mayGetCredentials() {
			l.report(use.severity, "missing-role", use.pos,
				"%s needs the instance's role, but %s has no IamInstanceProfile", use.what, b.id)
			return
		}
	}
}

// profile returns the boot's IamInstanceProfile, or nil. known is false if a profile may come from elsewhere, such as
// another stack's launch template.
func (b boot) profile() (profile *document.Node, known bool) {
	profile = b.Profile(b.id)
	if profile != nil {
		return profile, true
	}
	if b.IsInstance(b.id) {
		return nil, b.Property(b.id, "LaunchTemplate") == nil
	}
	users := b.LaunchedFrom(b.id)
	return nil, len(users) > 0 && !slices.ContainsFunc(users, func(id string) bool {
		return b.Property(id, "IamInstanceProfile") != nil
	})
}

// mayGetCredentials reports whether the template has another way to give an instance credentials.
func (l *linter) mayGetCredentials() bool {
	return l.template.MayHideResources() || l.namesCredentials()
}

// roleUses returns what needs the instance's role in a boot, with the uses that would fail the boot first.
func (l *linter) roleUses(b boot) []roleUse {
	var uses []roleUse
	for _, in := range b.userDataScripts() {
		for _, c := range in.calls {
			if !c.faulty && !c.Untaken && !c.has("access-key") && !c.has("credential-file") {
				uses = append(uses, l.usesOfCall(in, c)...)
			}
		}
		for _, c := range in.trace.Commands {
			isCall := c.Program() == "aws" && len(c.Args) > 2 && !c.Guarded && !c.Untaken
			if isCall && !containsAny(commandLine(c), "--no-sign-request", "--profile", " configure ") {
				uses = append(uses, roleUse{what: "the AWS CLI", pos: in.place(c.Offset), severity: initconfig.Warning})
			}
		}
	}
	slices.SortStableFunc(uses, func(a, b roleUse) int { return cmp.Compare(a.severity, b.severity) })
	return uses
}

func (l *linter) usesOfCall(in *script, c *call) []roleUse {
	var uses []roleUse
	for _, item := range c.items {
		use := roleUse{what: "--" + item.Flag, pos: in.place(c.valueOffset(item)), severity: in.callSeverity(c)}
		switch item.Flag {
		case "role":
			use.name = item.Value
		case "lifecycle-hook":
		case "mark-unhealthy", "report-to", "fleet": // a first boot can succeed without these
			use.severity = initconfig.Warning
		default:
			continue
		}
		uses = append(uses, use)
	}
	run, ok := c.run()
	if !ok {
		return uses
	}
	if pos, found := l.firstSecret(run); found {
		uses = append(uses, roleUse{what: "a reference to a secret", pos: pos, severity: in.callSeverity(c)})
	}
	for _, entry := range run.block.Authentication {
		if entry.RoleName.Set && run.downloadsWith(entry) {
			what := "the roleName of " + entry.Name
			uses = append(uses, roleUse{what, entry.RoleName.Pos, in.callSeverity(c), entry.RoleName.V})
		}
	}
	return uses
}

// downloadsWith reports whether a file or a source of the run clearly uses an Authentication entry.
func (a applied) downloadsWith(entry initconfig.Authentication) bool {
	inBucket := func(url string) bool {
		return slices.ContainsFunc(entry.Buckets, func(bucket initconfig.Value[string]) bool {
			return containsAny(url, "//"+bucket.V+".s3", "/"+bucket.V+"/")
		})
	}
	return slices.ContainsFunc(a.configs, func(c *initconfig.Config) bool {
		return slices.ContainsFunc(c.Sources, func(s initconfig.Source) bool { return inBucket(s.Location.V) }) ||
			slices.ContainsFunc(c.Files, func(f initconfig.File) bool {
				if f.Authentication.Set {
					return f.Source.Set && f.Authentication.V == entry.Name
				}
				return inBucket(f.Source.V)
			})
	})
}

// reportWrongRole adds a finding and returns true if a use names something other than the instance's role.
func (l *linter) reportWrongRole(b boot, use roleUse, profile *document.Node) bool {
	name, derived := template.UnknownName(use.name)
	id, attribute, _ := strings.Cut(name, ".")
	var problem string
	switch kind := b.TypeOf(id); {
	case derived:
	case kind == template.ProfileType && b.Property(id, "InstanceProfileName") == nil:
		// A profile with an explicit name is left alone, as that may be the role's name too.
		problem = "is the instance profile " + id + "; give the name of its role"
	case kind == template.RoleType && attribute == "Arn", strings.HasPrefix(use.name, "arn:"):
		problem = "is an ARN; give the role's name, as Ref does"
	case kind == template.RoleType && attribute == "":
		if attached := b.roleIn(profile); attached != "" && attached != id {
			problem = "is " + id + ", but the instance has the role " + attached
		}
	}
	if problem != "" {
		l.report(use.severity, "wrong-role", use.pos, "%s %s", use.what, problem)
	}
	return problem != ""
}

// roleIn returns the logical id of a profile's role, or "" unless the template creates both.
func (b boot) roleIn(profile *document.Node) string {
	if profile == nil {
		return ""
	}
	name, _ := template.UnknownName(profile.Text)
	roles := b.Property(strings.TrimSuffix(name, ".Arn"), "Roles")
	if roles == nil || len(roles.Items) != 1 {
		return ""
	}
	if role, _ := template.UnknownName(roles.Items[0].Text); b.TypeOf(role) == template.RoleType {
		return role
	}
	return ""
}
