package state

import (
	"encoding/json"
	"fmt"
	"os"
)

// CheckAWSResume returns an error if AWS's cfn-init has left a run to be resumed after a reboot.
// Only AWS's cfn-init can finish such a run.
func (d *Dir) CheckAWSResume() error {
	path := d.Path("resume_db.json")
	data, _ := os.ReadFile(path) // usually there is none
	var left map[string]json.RawMessage
	_ = json.Unmarshal(data, &left) // what isn't JSON holds no work
	for _, key := range []string{"commands", "services", "configs", "configSets"} {
		if left[key] != nil {
			return fmt.Errorf("%s holds a run that AWS's cfn-init has not finished; "+
				"run its command line again, and delete that file", path)
		}
	}
	return nil
}
