package hup

import (
	"encoding/json"
	"errors"
	"io/fs"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/state/stored"
)

// attempt is an action that has started but not yet succeeded. Until it succeeds, the host's state is unknown.
type attempt struct {
	// From is the hook's stored value when the attempt began. Once the stored value differs, the attempt is obsolete.
	From json.RawMessage `json:"from"`
	// Attempted is the last value, other than From, that the action was run for.
	Attempted json.RawMessage `json:"attempted"`
	Failures  int             `json:"failures"`
	Error     string          `json:"error,omitempty"`
	Streak    streak          `json:"streak,omitzero"`
}

// streak counts the consecutive failures for the value that was tried last.
type streak struct {
	// Returning is true if that value is the attempt's From (a revert), and false if it is the attempt's Attempted.
	Returning bool      `json:"returning,omitempty"`
	Failures  int       `json:"failures"`
	Last      time.Time `json:"last"`
	// Told is true if the hook's on-failure command has run for that value.
	Told bool `json:"told,omitempty"`
}

// deferral is a change that is delayed by a hook's spread. Unlike an attempt, it has not touched the host.
type deferral struct {
	Value json.RawMessage `json:"value"`
	Since time.Time       `json:"since"`
}

func encode(value *document.Node) json.RawMessage { return json.RawMessage(pyvalue.JSON(value)) }

func decode(raw json.RawMessage) *document.Node {
	value, _ := document.ParseJSON("", raw) // a value beyond the parser's limits counts as absent
	return value
}

// sameValue reports whether two values are equal. All empty values count as equal.
func sameValue(a, b *document.Node) bool {
	return !pyvalue.Truthy(a) && !pyvalue.Truthy(b) || pyvalue.Equal(a, b)
}

// hookRecord is the stored state of a hook whose latest change is deferred, or whose action has not succeeded yet.
type hookRecord struct {
	// Key is "hook|path".
	Key      string    `json:"key"`
	Attempt  *attempt  `json:"attempt,omitempty"`
	Deferral *deferral `json:"deferral,omitempty"`
}

// attempts stores the hook records, which don't fit in metadata_db.json because that file has AWS's format. Each hook
// has its own file, so that a change to one hook doesn't rewrite the values of all.
type attempts struct {
	table stored.Table[hookRecord]
	log   logrus.FieldLogger

	records map[string]hookRecord
	// unsaved holds the keys whose entry in records has changed since it was last written.
	unsaved map[string]bool

	// combined is the single file in which an earlier release kept all the records. migrating is true if that file has
	// been read, and still has to be removed.
	combined  stored.File[combinedAttempts]
	migrating bool
}

type combinedAttempts struct {
	Hooks    map[string]*attempt  `json:"hooks"`
	Deferred map[string]*deferral `json:"deferred"`
}

func newAttempts(records stored.Store, log logrus.FieldLogger) attempts {
	return attempts{
		table: stored.NewTable[hookRecord](records, "attempts", 1), log: log, unsaved: map[string]bool{},
		combined: stored.NewFile[combinedAttempts](records, "attempts.json", 1),
	}
}

// load rereads the records, because cfn-hup --no-daemon may have changed them since the last poll. If there are unsaved
// changes, it keeps those in memory and tries to save them instead.
func (a *attempts) load() error {
	defer a.save()
	if len(a.unsaved) > 0 || a.migrating {
		return nil
	}
	a.records = map[string]hookRecord{}
	for _, file := range a.table.Files() {
		record, err := file.Load()
		if errors.Is(err, stored.ErrDamaged) {
			a.log.Warnf("a failed action may be forgotten: %v", errors.Join(err, file.Remove()))
			continue
		}
		if err != nil {
			return err
		}
		a.records[record.Key] = record
	}
	return a.migrate()
}

// migrate imports the combined file, if there is one. The next save removes the file.
func (a *attempts) migrate() error {
	combined, err := a.combined.Load()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, stored.ErrDamaged):
		a.log.Warnf("a failed action may be forgotten: %v", err)
	case err != nil:
		return err
	}
	for key, attempt := range combined.Hooks {
		a.set(hookRecord{key, attempt, combined.Deferred[key]})
	}
	for key, deferral := range combined.Deferred {
		a.set(hookRecord{key, combined.Hooks[key], deferral})
	}
	a.migrating = true
	return nil
}

// get returns a hook's attempt, or nil if it has none that began at the stored value.
func (a *attempts) get(key string, storedValue *document.Node) *attempt {
	if found := a.records[key].Attempt; found != nil && sameValue(decode(found.From), storedValue) {
		return found
	}
	return nil
}

func (a *attempts) put(key string, value *attempt) {
	a.set(hookRecord{Key: key, Attempt: value})
	a.save()
}

// deferredSince returns when a hook's wait for this value began. If there is no such wait, it starts one, and isNew is
// true.
func (a *attempts) deferredSince(key string, value *document.Node) (since time.Time, isNew bool) {
	record := a.records[key]
	if d := record.Deferral; d != nil && sameValue(decode(d.Value), value) {
		return d.Since, false
	}
	now := time.Now()
	a.set(hookRecord{key, record.Attempt, &deferral{Value: encode(value), Since: now}})
	a.save()
	return now, true
}

func (a *attempts) drop(key string) {
	if _, found := a.records[key]; found {
		delete(a.records, key)
		a.unsaved[key] = true
		a.save()
	}
}

func (a *attempts) set(record hookRecord) {
	a.records[record.Key] = record
	a.unsaved[record.Key] = true
}

func (a *attempts) save() {
	if err := a.write(); err != nil {
		a.log.Warnf("cannot save the hooks' state, so it is kept in memory only: %v", err)
	}
}

// write saves the unsaved records, and syncs them to disk.
func (a *attempts) write() (err error) {
	for key := range a.unsaved {
		if record, found := a.records[key]; found {
			err = a.table.At(key).Save(record)
		} else {
			err = a.table.At(key).RemoveSynced()
		}
		if err != nil {
			return err
		}
		delete(a.unsaved, key)
	}
	if a.migrating {
		err = a.combined.RemoveSynced()
		a.migrating = err != nil
	}
	return err
}
