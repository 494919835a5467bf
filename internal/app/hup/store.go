package hup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// store is a file in the format of AWS's cfn-hup: a JSON object whose keys are "hook|path". Unknown keys are kept.
//
// Each change is saved at once. A poll's first change rewrites the file. Later changes go to pending, until
// [store.flush] merges them into the file.
type store struct {
	path    string
	stage   *atomicfile.Stage
	pending stored.Table[pendingChange]
	log     logrus.FieldLogger

	// values holds the current values, and inFile the values that are in the file.
	values, inFile map[string]jsonText
	// decoded holds the values that have been read since the last flush.
	decoded map[jsonText]*document.Node
	// changed is true if this poll has changed a value. hasPending is true if a change is waiting for the flush.
	changed, hasPending bool
	// unsaved is true if the last save failed. load then keeps values as it is, so that a full disk doesn't make every
	// poll run the hooks again.
	unsaved bool
}

func newStore(records stored.Store, name string, log logrus.FieldLogger) store {
	return store{
		path: filepath.Join(records.Dir, name+".json"), stage: records.Stage, log: log,
		pending: stored.NewTable[pendingChange](records, name+".pending", 1),
		decoded: map[jsonText]*document.Node{},
	}
}

// load rereads the store at the start of a poll, because cfn-hup --no-daemon may have changed it.
func (s *store) load() (err error) {
	s.changed = false
	if s.unsaved {
		s.save()
		return nil
	}
	if err := s.readFile(); err != nil {
		return err
	}
	s.inFile = maps.Clone(s.values)
	s.hasPending, err = s.loadPending()
	return err
}

func (s *store) readFile() error {
	data, err := os.ReadFile(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.values = nil
	if len(bytes.TrimSpace(data)) > 0 { // AWS's cfn-hup starts with an empty file
		if err := json.Unmarshal(data, &s.values); err != nil {
			aside := s.path + ".damaged-" + time.Now().UTC().Format("20060102T150405Z")
			err = errors.Join(err, os.Rename(s.path, aside))
			s.log.Warnf("%s is damaged, and is set aside as %s: %v", s.path, aside, err)
			s.values = nil
		}
	}
	if s.values == nil {
		s.values = map[string]jsonText{}
	}
	return nil
}

func (s *store) has(key string) bool { return s.values[key] != jsonText{} }

// get returns a value, or nil if none has ever been stored.
func (s *store) get(key string) *document.Node {
	if !s.has(key) {
		return nil
	}
	value := s.values[key]
	if s.decoded[value] == nil {
		s.decoded[value] = decode(json.RawMessage(value.text()))
	}
	return s.decoded[value]
}

func (s *store) put(key string, value *document.Node) {
	if encoded := newJSONText(pyvalue.JSON(value)); encoded != s.values[key] {
		s.values[key] = encoded
		s.saveChange(key)
	}
}

func (s *store) drop(key string) {
	if s.has(key) {
		delete(s.values, key)
		s.saveChange(key)
	}
}

func (s *store) saveChange(key string) {
	if s.changed && !s.unsaved && s.savePending(key) == nil {
		s.hasPending = true
		return
	}
	s.changed = true
	s.save()
}

// flush brings the file up to date, since AWS's cfn-hup reads nothing else.
func (s *store) flush() {
	clear(s.decoded)
	if s.hasPending {
		s.save()
	}
}

func (s *store) save() {
	err := s.stage.WriteFile(s.path, objectOf(s.values), 0o600)
	if err == nil {
		s.inFile = maps.Clone(s.values)
		err = s.removePending()
	}
	s.unsaved, s.hasPending = err != nil, false
	if err != nil {
		s.log.Warnf("cannot save the hooks' state, so it is kept in memory only: %v", err)
	}
}

// objectOf encodes values as a JSON object, with sorted keys and Python's spacing.
func objectOf(values map[string]jsonText) []byte {
	size := len("{}")
	for key, value := range values {
		size += len(key) + len(value.text()) + len(`"": , `)
	}
	object := append(make([]byte, 0, size), '{')
	separator := ""
	for _, key := range slices.Sorted(maps.Keys(values)) {
		object = append(fmt.Appendf(object, "%s%s: ", separator, pyvalue.JSON(text(key))), values[key].text()...)
		separator = ", "
	}
	return append(object, '}')
}

func text(s string) *document.Node { return &document.Node{Kind: document.String, Text: s} }

const timeMarker = "_datetime: special_serialization: not_regular_json_"

// timeValue encodes a time as AWS's cfn-hup stores it, including the inner quotes.
func timeValue(t time.Time) *document.Node {
	field := document.Field{Key: timeMarker, Value: text(t.Format(`"2006-01-02T15:04:05.000000"`))}
	return &document.Node{Kind: document.Object, Fields: []document.Field{field}}
}

// variableText formats a value for an action's environment variable.
func variableText(value *document.Node) string {
	if t := value.Get(timeMarker); t != nil {
		return strings.TrimSuffix(strings.Trim(t.Text, `"`), ".000000")
	}
	if value.Is(document.String) {
		return value.Text
	}
	return pyvalue.JSON(value)
}
