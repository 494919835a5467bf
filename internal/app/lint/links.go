package lint

import (
	"path"
	"slices"
	"strings"
	"sync"

	"example.com/cfn-bootstrap/initconfig"
)

const executeBits = 0o111

// checkLinkModes reports links whose mode would remove the x bit from a target that needs it. cfn-init sets a link's
// mode on its target.
func (l *linter) checkLinkModes(in *initconfig.Init) {
	paths := sync.OnceValue(func() pathIndex { return newPathIndex(configsOf(in, nil)) })
	for _, c := range in.Configs {
		for _, f := range c.Files {
			if !f.Link || c.Target == initconfig.Windows || f.Mode.V == 0 || f.Mode.V&executeBits != 0 {
				continue
			}
			target := path.Clean(f.Content.V)
			if !path.IsAbs(target) {
				target = path.Join(path.Dir(f.Name), target)
			}
			if needsExecuteBit(paths().within(f.Name, target), f, target) {
				l.report(initconfig.Warning, "link-mode", f.Mode.Pos,
					"the mode of the link %s is set on its target, so %s loses its x bit; write 120755", f.Name, target)
			}
		}
	}
}

// needsExecuteBit reports whether a link's target is clearly a program or a directory, and no later entry sets its
// mode.
func needsExecuteBit(entries []pathEntry, link initconfig.File, target string) bool {
	needs := isProgramPath(target) || isProgramPath(link.Name) || strings.HasSuffix(link.Content.V, "/")
	isBelow := func(name string) bool { return strings.HasPrefix(name+"/", target+"/") }
	linked := false
	for _, e := range entries {
		switch f := e.file; {
		case f == nil:
			needs = needs || isBelow(e.name)
		case f.Name == link.Name:
			linked = true
		case f.Name == target && linked && f.Mode.Set:
			return false
		case f.Name == target && !f.Link:
			needs = f.Mode.V&executeBits != 0
		case f.Name != target && isBelow(f.Name):
			needs = true
		}
	}
	return needs
}

// pathEntry is a file entry, or a source entry if file is nil. order is its position in the run.
type pathEntry struct {
	order int
	name  string
	file  *initconfig.File
}

// pathIndex holds the entries at or below each path.
type pathIndex map[string][]pathEntry

func newPathIndex(configs []*initconfig.Config) pathIndex {
	index := pathIndex{}
	order := 0
	add := func(name string, file *initconfig.File) {
		order++
		for end := len(name); end >= 0; end = strings.LastIndexByte(name[:end], '/') {
			index[name[:end]] = append(index[name[:end]], pathEntry{order, name, file})
		}
	}
	for _, c := range configs {
		for _, s := range c.Sources {
			add(s.Name, nil)
		}
		for i, f := range c.Files {
			add(f.Name, &c.Files[i])
		}
	}
	return index
}

// within returns the entries at or below either of two paths, in the order of the run.
func (index pathIndex) within(a, b string) []pathEntry {
	entries := slices.Concat(index[a], index[b])
	slices.SortFunc(entries, func(a, b pathEntry) int { return a.order - b.order })
	return slices.Compact(entries)
}

func isProgramPath(name string) bool {
	return isAmong(path.Base(path.Dir(name)), "bin sbin libexec init.d cron.hourly cron.daily cron.weekly cron.monthly")
}
