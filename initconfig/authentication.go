package initconfig

import (
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
)

// parseAuthentication returns the usable entries. A broken entry is left out with only a warning, because no download
// may need it. A download that does need it fails with its own error.
func parseAuthentication(section value) []Authentication {
	problems := section.problems
	var entries []Authentication
	for _, v := range section.entries() {
		if a, ok := parseAuthenticationEntry(v); ok {
			entries = append(entries, a)
		}
	}
	for i := range *problems {
		(*problems)[i].Severity = Warning
	}
	section.requireKnown()
	return entries
}

func parseAuthenticationEntry(v value) (Authentication, bool) {
	a := Authentication{Entry: v.entry}
	if !v.record("type", "accessKeyId", "secretKey", "roleName", "buckets", "username", "password", "uris") {
		return a, false
	}
	switch kind := v.get("type"); {
	case strings.EqualFold(kind.text().V, "basic"):
		a.Username = v.get("username").secretText()
		a.Password = v.get("password").secretText()
		a.URIs = v.get("uris").texts()
		return a, true
	case kind.IsScalar() && strings.EqualFold(kind.Text, "s3"):
		a.S3 = true
		a.Buckets = v.get("buckets").texts()
		a.AccessKeyID = v.get("accessKeyId").credential()
		a.SecretKey = v.get("secretKey").credential()
		role := v.get("roleName")
		if role.Is(document.List) && len(role.Items) == 1 {
			role.warn("must be a name, not a list; its one item is used")
			role = role.items()[0]
		}
		a.RoleName = role.credential()
		if a.RoleName.Set || a.AccessKeyID.Set && a.SecretKey.Set {
			return a, true
		}
		v.report(Warning, "missing-key", a.Pos, `ignored: needs "roleName", or "accessKeyId" and "secretKey"`)
	case !kind.unknown():
		v.report(Warning, "missing-key", a.Pos, `ignored: "type" must be "S3" or "basic"`)
	}
	return a, false
}
