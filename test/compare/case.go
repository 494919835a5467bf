package main

import (
	"encoding/json"
	"maps"
	"slices"
)

// dir holds all that a case writes, but for accounts, packages and services.
const dir = "/srv/case"

// object is a piece of Metadata, which need not be valid.
type object = map[string]any

// Case is a host's state, and either Metadata to apply to it twice, or a series of updates for cfn-hup.
type Case struct {
	Seed uint64 `json:"seed"`
	// Setup is lines for a shell, in dir. Any may fail.
	Setup []string `json:"setup,omitempty"`
	Init  object   `json:"init,omitempty"`
	Sets  string   `json:"sets,omitempty"`

	Hooks   []Hook   `json:"hooks,omitempty"`
	Updates []Update `json:"updates,omitempty"`
}

// Hook is a cfn-hup hook.
type Hook struct{ Triggers, Path string }

// Update is the resource as one poll finds it.
type Update struct {
	Metadata, Status, PhysicalID string
	Time                         int64
}

// Outcome is what a run or a poll has left.
type Outcome struct {
	Status int `json:"status"`
	// Said is the end of the program's output. It is not compared.
	Said string `json:"said,omitempty"`
	// Host is a snapshot of the host, with a line for each file, account and so on.
	Host []string `json:"host"`
}

// Result is a case's outcomes on one host.
type Result struct {
	Seed     uint64    `json:"seed"`
	Outcomes []Outcome `json:"outcomes"`
}

func (c Case) String() string {
	data, _ := json.Marshal(c) // it is plain data
	return string(data)
}

// smaller returns each case that lacks one part of c.
func (c Case) smaller() []Case {
	var all []Case
	for _, init := range withoutOneKey(c.Init) {
		less := c
		less.Init = init
		all = append(all, less)
	}
	for _, setup := range withoutOne(c.Setup) {
		less := c
		less.Setup = setup
		all = append(all, less)
	}
	for _, hooks := range withoutOne(c.Hooks) {
		less := c
		less.Hooks = hooks
		all = append(all, less)
	}
	for _, updates := range withoutOne(c.Updates) {
		less := c
		less.Updates = updates
		all = append(all, less)
	}
	return all
}

func withoutOne[T any](list []T) [][]T {
	var all [][]T
	for i := range list {
		all = append(all, slices.Concat(list[:i], list[i+1:]))
	}
	return all
}

func withoutOneKey(o object) []object {
	var all []object
	for _, key := range slices.Sorted(maps.Keys(o)) {
		less := maps.Clone(o)
		delete(less, key)
		all = append(all, less)
		inner, _ := o[key].(object)
		for _, value := range withoutOneKey(inner) {
			less := maps.Clone(o)
			less[key] = value
			all = append(all, less)
		}
	}
	return all
}

// shrink returns a minimal case that still fails: removing any one part of it makes it pass.
func shrink(c Case, fails func(Case) bool) Case {
	for {
		candidates := c.smaller()
		i := slices.IndexFunc(candidates, fails)
		if i < 0 {
			return c
		}
		c = candidates[i]
	}
}
