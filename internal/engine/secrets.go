package engine

import (
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/aws/fetch"
	"example.com/cfn-bootstrap/internal/engine/command"
	"example.com/cfn-bootstrap/internal/text/weburl"
)

// References returns the secret references that a run of the configs needs, sorted and without duplicates.
func (e *Engine) References(configs []*initconfig.Config) []string {
	var references []string
	addDownload := func(url, authentication string) {
		if weburl.Is(url) {
			request := fetch.Request{URL: url, Authentication: authentication}
			references = append(references, e.Fetch.References(request)...)
		}
	}
	for _, c := range configs {
		for _, location := range packageLocations(c) {
			addDownload(location, "")
		}
		for _, s := range c.Sources {
			addDownload(s.Location.V, "")
		}
		for _, f := range c.Files {
			addDownload(f.Source.V, f.Authentication.V)
			references = append(references, f.Secrets()...)
		}
		for _, cmd := range c.Commands {
			references = append(references, command.References(cmd)...)
		}
	}
	slices.Sort(references)
	return slices.Compact(references)
}

// packageLocations returns every package name and version in c, since any of them may be a URL.
func packageLocations(c *initconfig.Config) []string {
	var locations []string
	for _, list := range c.Packages {
		for _, p := range list.List {
			locations = append(locations, p.Name)
			for _, version := range p.Versions {
				locations = append(locations, version.V)
			}
		}
	}
	return locations
}
