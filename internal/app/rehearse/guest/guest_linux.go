package guest

import (
	"path/filepath"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
)

// Play runs this process's job on a rehearsal's guest, and returns its exit status. The job is one of the roles if the
// program is called cfn-rehearse, and otherwise one of the helpers. played is false outside a guest, and if argv names
// no role.
func Play(argv []string, helpers func(argv []string) int) (status int, played bool) {
	if !Inside() {
		return 0, false
	}
	if filepath.Base(argv[0]) != Program {
		return observeHelper(argv, helpers), true
	}
	roles := map[string]func(Plan) error{RoleInit: runInit, RoleAgent: runAgent, RoleUserData: runUserData}
	if len(argv) != 2 || roles[argv[1]] == nil {
		return 0, false
	}
	plan, err := read[Plan](PlanFile)
	if err == nil {
		err = roles[argv[1]](plan)
	}
	if err != nil {
		emit(event.Event{Fault: err.Error()})
		return 1, true
	}
	return 0, true
}
