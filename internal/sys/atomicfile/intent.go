package atomicfile

import (
	"cmp"
	"path/filepath"
	"time"

	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// Op is a kind of change.
type Op int

// The changes that a batch makes.
const (
	// Replace puts at Path what is at Source now, or a copy of it.
	Replace Op = iota
	// Rename moves Source to Path, which does not exist yet.
	Rename
	MakeDir
	SetAttributes
	Remove
)

// Intent is a change that a batch is about to make. Its paths have no symbolic links among their parents.
type Intent struct {
	Op           Op
	Path, Source string
	// BackedUp is true if the file that a Replace displaces lives on as a backup, so it could still be changed through
	// that name. The preceding intent makes the backup.
	BackedUp bool
	// Attributes and ModTime are the values that a SetAttributes sets.
	Attributes Attributes
	ModTime    time.Time
}

// announce passes intents to OnIntents before the changes are made. It returns an error if they must not be made.
func (b *Batch) announce(intents ...Intent) error {
	if err := b.checkHalted(); err != nil || b.OnIntents == nil || len(intents) == 0 {
		return err
	}
	return cmp.Or(b.OnIntents(intents), b.checkHalted())
}

func (b *Batch) checkHalted() error {
	if b.Halted == nil {
		return nil
	}
	return b.Halted()
}

// announceOnce announces intent, unless [Batch.AnnounceChanges] already has.
func (b *Batch) announceOnce(intent Intent) error {
	if b.announced[intent] {
		delete(b.announced, intent)
		return b.checkHalted()
	}
	return b.announce(intent)
}

// AnnounceChanges passes the intents of many upcoming calls of [Batch.Change] to OnIntents in one call, so that they
// can be recorded together.
func (b *Batch) AnnounceChanges(changes []Change) error {
	if b.OnIntents == nil {
		return nil
	}
	b.announced = map[Intent]bool{}
	var intents []Intent
	for _, c := range changes {
		if !c.Staged {
			b.announced[c.intent()] = true
			intents = append(intents, c.intent())
		}
	}
	return b.announce(intents...)
}

func (c Change) intent() Intent {
	return Intent{Op: SetAttributes, Path: c.Path, Attributes: c.Want, ModTime: c.ModTime}
}

func (b *Batch) intentsOf(moves []Move) []Intent {
	var intents []Intent
	for _, m := range moves {
		backedUp := b.needsBackup(m) && !m.Replaces.IsDir()
		if backedUp {
			intents = append(intents, Intent{Op: Replace, Path: m.Backup, Source: m.Path})
		}
		intents = append(intents, Intent{Op: Replace, Path: m.Path, Source: m.Temp, BackedUp: backedUp})
	}
	return intents
}

func (b *Batch) rename(from, to string) error {
	if err := b.announce(Intent{Op: Rename, Path: to, Source: from}); err != nil {
		return err
	}
	return safepath.Rename(from, to)
}

// Remove removes a file or link immediately and durably.
func (b *Batch) Remove(path string) error {
	dir, err := safepath.Resolve(filepath.Dir(path))
	if err != nil {
		return err
	}
	path = filepath.Join(dir, filepath.Base(path))
	if err := b.announce(Intent{Op: Remove, Path: path}); err != nil {
		return err
	}
	if err := safepath.Remove(path); err != nil {
		return err
	}
	return SyncDir(dir)
}
