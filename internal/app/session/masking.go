package session

import (
	"os"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/logging"
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/state"
)

// maskCredentials has the secret key and the proxies' passwords masked, in case a command prints them.
func (s *Session) maskCredentials() {
	for _, value := range append(s.AWS.Proxies.Passwords(), s.AWS.SecretKey) {
		s.Redactor.Add(secret.NewValue(value))
	}
}

// RecallSecrets has the values masked that other runs have read, and that this process or its commands could print:
// those in its environment and on its command line, and those in the host's files, also from before a rotation.
func (s *Session) RecallSecrets() {
	files, _ := state.OpenReadOnly(s.Paths).SecretFiles() // a run reports the records that can't be read
	s.mask(files.Values())
	s.MaskGiven(state.ThisBoot(s.Paths).Secrets)
}

// RecallIn has the values masked that are in text, and that any of the host's files has ever been given.
// A unit's journal reaches back further than the files do.
func (s *Session) RecallIn(text string) {
	files, _ := state.OpenReadOnly(s.Paths).SecretFiles() // a run reports the records that can't be read
	s.mask(files.ValuesIn([]byte(text)))
}

// MaskGiven has the marked values masked that are in this process's environment or on its command line.
func (s *Session) MaskGiven(marks secret.Marks) { s.mask(findGiven(marks)) }

// GivenSecrets returns marks for the secrets that another run has handed this process.
func (s *Session) GivenSecrets() secret.Marks {
	marks, _ := secret.Marks{}.With(findGiven(state.ThisBoot(s.Paths).Secrets))
	return marks
}

func findGiven(marks secret.Marks) []secret.Value {
	return marks.Find([]byte(strings.Join(slices.Concat(os.Args, os.Environ()), "\x00")))
}

func (s *Session) mask(values []secret.Value) {
	for _, value := range values {
		s.Redactor.Add(value)
	}
	if len(values) > 0 {
		s.makeLogsPrivate()
	}
}

// noteSecrets is called with values that have been read, before anything can print them.
func (s *Session) noteSecrets(values []secret.Value) {
	if s.LogFile == nil { // a dry run writes nothing
		return
	}
	s.makeLogsPrivate()
	boot := state.ThisBoot(s.Paths)
	var added bool
	if boot.Secrets, added = boot.Secrets.With(values); !added {
		return
	}
	if err := boot.Save(); err != nil { // as it is for anyone but root, whose output the outer run masks
		s.Log.Debugf("A cfn-init that a command starts will not know this run's secrets: %v", err)
	}
}

// makeLogsPrivate closes the logs that hold commands' output to other users, since masking can never be complete.
func (s *Session) makeLogsPrivate() {
	if s.LogFile == nil {
		return
	}
	for _, name := range []string{InitLog, CommandLog, HupLog} {
		if err := logging.MakePrivate(s.Paths.Log(name)); err != nil {
			s.Log.Warnf("other users can read a log in which a command may print a secret: %v", err)
		}
	}
}
