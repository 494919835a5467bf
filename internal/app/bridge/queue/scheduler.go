package queue

import (
	"context"
	"errors"
	"sync"
)

// maxBlocked bounds the requests that wait behind another for the same resource.
const maxBlocked = 100

var errNotStarted = errors.New("the job was not started")

// scheduler runs a limited number of jobs at once, and those for one resource one at a time, in order.
type scheduler struct {
	slots chan struct{}

	mu sync.Mutex
	// last has, for each busy resource, a channel that closes when its last job is done.
	last map[string]chan struct{}
	// ready counts the jobs that hold or await a slot. blocked counts those that wait for an earlier job on their
	// resource.
	ready, blocked int
	changed        chan struct{}
}

func newScheduler(threads int) *scheduler {
	return &scheduler{
		slots:   make(chan struct{}, threads),
		last:    map[string]chan struct{}{},
		changed: make(chan struct{}),
	}
}

// room waits until more jobs could start, and returns how many. It returns 0 once ctx has ended.
func (s *scheduler) room(ctx context.Context) int {
	for ctx.Err() == nil {
		s.mu.Lock()
		free := min(cap(s.slots)-s.ready, maxBlocked-s.blocked)
		changed := s.changed
		s.mu.Unlock()
		if free > 0 {
			return free
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return 0
}

func (s *scheduler) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

// ticket is a job's place in line.
type ticket struct {
	scheduler *scheduler
	resource  string
	// previous closes when the resource's previous job is done, and is nil if there is none. done closes when this job
	// is.
	previous, done chan struct{}
}

// enqueue reserves a place in line without blocking. The caller must then call the ticket's run.
func (s *scheduler) enqueue(resource string) ticket {
	t := ticket{scheduler: s, resource: resource, done: make(chan struct{})}
	s.update(func() {
		t.previous = s.last[resource]
		s.last[resource] = t.done
		if t.previous == nil {
			s.ready++
		} else {
			s.blocked++
		}
	})
	return t
}

// run waits for the ticket's turn and runs job. It returns errNotStarted if ctx has ended by then.
func (t ticket) run(ctx context.Context, job func() error) error {
	s := t.scheduler
	if t.previous != nil {
		<-t.previous // wait even when stopping, so that no other host runs this job alongside that one
		s.update(func() {
			s.blocked--
			s.ready++
		})
	}
	defer s.update(func() {
		s.ready--
		close(t.done)
		if s.last[t.resource] == t.done {
			delete(s.last, t.resource)
		}
	})
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return errNotStarted
	}
	return job()
}
