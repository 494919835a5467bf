package hup

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/pyvalue"
	"example.com/cfn-bootstrap/internal/state/stored"
)

// attempt is an action that has started, and has yet to succeed. Until then the host is at no known value.
type attempt struct {
	// From is the hook's stored value at the time. If that has moved on, the attempt is over.
	From json.RawMessage `json:"from"`
	// Attempted is the last other value that the action was run for.
	Attempted json.RawMessage `json:"attempted"`
	Failures  int             `json:"failures"`
	Error     string          `json:"error,omitempty"`
	Streak    streak          `json:"streak,omitzero"`
}

// streak is the failures of the value that was last tried.
type streak struct {
	// Returning tells that the value is the attempt's From, and not its Attempted.
	Returning bool      `json:"returning,omitempty"`
	Failures  int       `json:"failures"`
	Last      time.Time `json:"last"`
	// Told tells that the hook's on-failure command has run.
	Told bool `json:"told,omitempty"`
}

// deferral is a change that waits out its share of a hook's spread. Unlike an attempt, it has not touched the host.
type deferral struct {
	Value json.RawMessage `json:"value"`
	Since time.Time       `json:"since"`
}

func encode(value *document.Node) json.RawMessage { return json.RawMessage(pyvalue.JSON(value)) }

func decode(raw json.RawMessage) *document.Node {
	value, _ := document.ParseJSON("", raw) // one past the limits counts as absent
	return value
}

// sameValue takes every empty value for the same.
func sameValue(a, b *document.Node) bool {
	return !pyvalue.Truthy(a) && !pyvalue.Truthy(b) || pyvalue.Equal(a, b)
}

// attempts holds the attempts by "hook|path". It is a file of its own, since metadata_db.json has AWS's format.
type attempts struct {
	place stored.File[attemptsFile]
	log   logrus.FieldLogger

	file attemptsFile
	// unsaved tells that file is ahead of the disk.
	unsaved bool
}

type attemptsFile struct {
	Hooks    map[string]*attempt `json:"hooks"`
	Deferred map[string]deferral `json:"deferred,omitempty"`
}

// load reads the file again, since a single poll may have run in between.
func (a *attempts) load() error {
	if a.unsaved {
		a.save()
		return nil
	}
	file, err := a.place.LoadOrZero()
	if errors.Is(err, stored.ErrDamaged) {
		a.log.Warnf("a failed action may be forgotten: %v", err)
	} else if err != nil {
		return err
	}
	if file.Hooks == nil {
		file.Hooks = map[string]*attempt{}
	}
	if file.Deferred == nil {
		file.Deferred = map[string]deferral{}
	}
	a.file = file
	return nil
}

// get returns a hook's attempt, or nil if it has none that began at the stored value.
func (a *attempts) get(key string, storedValue *document.Node) *attempt {
	if found := a.file.Hooks[key]; found != nil && sameValue(decode(found.From), storedValue) {
		return found
	}
	return nil
}

func (a *attempts) put(key string, value *attempt) {
	a.file.Hooks[key] = value
	delete(a.file.Deferred, key)
	a.save()
}

// deferredSince returns when a hook's wait for this value began, and whether that is only now.
func (a *attempts) deferredSince(key string, value *document.Node) (since time.Time, isNew bool) {
	if d, found := a.file.Deferred[key]; found && sameValue(decode(d.Value), value) {
		return d.Since, false
	}
	now := time.Now()
	a.file.Deferred[key] = deferral{Value: encode(value), Since: now}
	a.save()
	return now, true
}

func (a *attempts) drop(key string) {
	if _, deferred := a.file.Deferred[key]; deferred || a.file.Hooks[key] != nil {
		delete(a.file.Hooks, key)
		delete(a.file.Deferred, key)
		a.save()
	}
}

func (a *attempts) save() {
	err := a.place.Save(a.file)
	a.unsaved = err != nil
	if err != nil {
		a.log.Warnf("the state is kept in memory only: %v", err)
	}
}
