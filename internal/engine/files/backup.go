package files

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/sys/paths"
)

// Expect gives the writer the run's configs in advance. If an archive's member and an entry under "files" have the same
// path, the backup is then made when the archive replaces the host's file. That way, the backup holds the host's
// original rather than the member.
func (w *Writer) Expect(configs []*initconfig.Config) {
	byBase := map[string][]string{}
	for _, c := range configs {
		for _, f := range c.Files {
			base := paths.Key(filepath.Base(f.Name))
			byBase[base] = append(byBase[base], f.Name)
		}
	}
	w.batch.BackupFor = func(realPath string) string {
		for _, name := range byBase[paths.Key(filepath.Base(realPath))] {
			dir, err := filepath.EvalSymlinks(parentOf(name))
			if err == nil && paths.Key(dir) == paths.Key(filepath.Dir(realPath)) {
				return w.backupPath(name, realPath)
			}
		}
		return ""
	}
}

// backupPath returns where a file's backup goes: usually PATH.bak. It returns a path in the state directory instead if
// NoBak is set, or if a backup beside the file would be read as configuration too.
func (w *Writer) backupPath(name, realPath string) string {
	dir := filepath.Dir(name)
	live := strings.HasPrefix(dir, "/var/spool/cron") || slices.Contains([]string{
		"cron.d", "cron.hourly", "cron.daily", "cron.weekly", "cron.monthly", "cron.yearly",
		"logrotate.d", "sites-enabled", "hooks.d",
	}, filepath.Base(dir))
	inState := paths.Below(w.backups, name)
	switch {
	case w.backups == "":
	case live:
		return inState
	case w.NoBak && !isDir(realPath): // a directory can't be moved to another file system
		return inState + ".bak" // the suffix leaves the name free, in case the path becomes a directory
	}
	return realPath + ".bak"
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
