package fetch

import (
	"context"
	"fmt"
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/text/secretref"
)

// References returns the secret references in the Authentication entry that r will use.
// It can't foresee an entry that only a redirect leads to; that entry's secrets are read during the download.
func (c *Client) References(r Request) []string {
	hasSecrets := func(entry initconfig.Authentication) bool { return len(referencesOf(entry)) > 0 }
	if !slices.ContainsFunc(c.Authentication, hasSecrets) {
		return nil
	}
	d, err := c.newDownload(r)
	if err != nil {
		return nil // the download will say so
	}
	entry, _ := d.basicEntry(d.url)
	if object, ok := d.endpoints.Parse(d.url); ok && !object.Presigned() {
		entry, _ = d.bucketEntry(object.Bucket, true)
	}
	return referencesOf(entry)
}

func credentialsOf(entry *initconfig.Authentication) []*string {
	return []*string{&entry.Username.V, &entry.Password.V, &entry.AccessKeyID.V, &entry.SecretKey.V, &entry.RoleName.V}
}

func referencesOf(entry initconfig.Authentication) []string {
	var references []string
	for _, text := range credentialsOf(&entry) {
		references = append(references, secretref.Find(*text)...)
	}
	return references
}

// withSecrets returns a copy of entry with its secret references replaced by their values.
func (c *Client) withSecrets(ctx context.Context, entry initconfig.Authentication) (initconfig.Authentication, error) {
	for _, text := range credentialsOf(&entry) {
		value, err := c.Secrets.Expand(ctx, *text)
		if err != nil {
			return entry, fmt.Errorf("in Authentication entry %q: %w", entry.Name, err)
		}
		*text = value.Reveal()
	}
	return entry, nil
}
