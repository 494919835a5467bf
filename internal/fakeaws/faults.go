package fakeaws

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
)

// InjectFault makes the next count requests to a target fail, after any faults that are already queued. A count of 0
// clears the target's faults.
//
// The target is imds, proxy, handle, s3, an API action such as SignalResource, or a file's base name. The fault is
// reset, stall, cut, garbage, an HTTP status, or an error code with an optional ":message".
func (s *Server) InjectFault(target, fault string, count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if count <= 0 {
		delete(s.faults, target)
		return
	}
	s.faults[target] = append(s.faults[target], slices.Repeat([]string{fault}, count)...)
}

func (s *Server) nextFault(target string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	queue := s.faults[target]
	if len(queue) == 0 {
		return ""
	}
	s.faults[target] = queue[1:]
	return queue[0]
}

// playFault injects the target's next fault, if it has one, and reports whether it has replied to the request. If the
// fault is an API error code, playFault returns the code for the caller to send in its service's format.
func (s *Server) playFault(w http.ResponseWriter, r *http.Request, target string) (code string, replied bool) {
	fault := s.nextFault(target)
	status, err := strconv.Atoi(fault)
	switch {
	case err == nil:
		http.Error(w, "injected fault", status)
	case fault == "garbage":
		w.Header().Set("ETag", `"00112233445566778899aabbccddeeff"`)
		fmt.Fprint(w, "<html>\x00\xff not what was asked for")
	case fault == "cut", fault == "stall":
		w.Header().Set("Content-Length", "1000")
		fmt.Fprint(w, "{")
		_ = http.NewResponseController(w).Flush()
		if fault == "stall" {
			<-r.Context().Done()
		}
		panic(http.ErrAbortHandler) // net/http's way to drop a connection
	case fault == "reset":
		panic(http.ErrAbortHandler)
	default:
		return fault, false
	}
	return "", true
}
