package lint

// Codes returns every code that a finding can have, with what it means. docs/reference/checking.md has the same table.
func Codes() map[string]string {
	return map[string]string{
		// The file.
		"syntax":              "the file can't be read, or isn't JSON or YAML",
		"bad-function":        "a Ref, Sub, FindInMap, ForEach or condition can't be computed",
		"bad-dependency":      "a boot depends on itself, or on a resource that isn't created",
		"unexpanded-loop":     "a Fn::ForEach is skipped, as its list isn't known",
		"unchecked-condition": "a resource has too many conditions for both sides of each to be checked",
		"unknown-parameter":   "a --parameter is close to the name of one in the template, but isn't it",
		"unknown-code":        "the Metadata ignores a code that doesn't exist",

		// The Init block.
		"bad-name":            "a name or a path can't be used",
		"bad-value":           "a value can't be used",
		"doubtful-value":      "a value is ignored, or is taken for something else",
		"missing-key":         "a key that is needed isn't there",
		"unknown-key":         "a key is ignored",
		"unknown-config":      "a configSet names a config that isn't there",
		"cycle":               "configSets refer to each other in a circle",
		"limit":               "configSets nest or expand past a limit",
		"nothing-to-run":      "there are no configSets, and no config is called config",
		"decimal-mode":        "a mode looks like the decimal spelling of another",
		"unquoted-mode":       "YAML may read a mode such as 000400 as a number",
		"link-mode":           "a link's mode, such as CDK's default of 120644, takes the x bit from its target",
		"stringified-content": "numbers or booleans in object content will arrive as strings",
		"html-escaped":        "a Mustache tag will change its value",
		"dead-trigger":        "a restart trigger names an entry of another config, or nothing at all",
		"package-manager":     "apt is used on an Amazon Linux image, or yum on Ubuntu or Debian",
		"late-owner":          "a file's owner or group is created only by a later command",
		"unused-init":         "nothing runs an Init block",

		// Secrets.
		"secret-in-metadata": "a NoEcho parameter, or a secret that CloudFormation resolves, is in Metadata",
		"bad-reference":      "a reference to a secret is malformed",
		"misplaced-secret":   "a reference to a secret is where none works",
		"readable-secret":    "a secret is in a file that all can read",

		// Scripts.
		"no-base64":         "UserData lacks its Fn::Base64",
		"userdata-size":     "UserData is over EC2's limit of 16 KiB",
		"bad-userdata":      "UserData's MIME, cloud-config or tags keep some of it from running",
		"no-shebang":        "a script in UserData doesn't start with #!",
		"no-sub":            "a text has a template's variable, but no Fn::Sub",
		"lost-dollar":       "a template's variable has lost its dollar or its braces",
		"broken-line":       "a helper's command line has lost the backslash before its next line",
		"cut-by-reboot":     "a config reboots the host before a later cfn-init in UserData has run",
		"unread-script":     "a script is past the check's limits",
		"shell-syntax":      "UserData, a command or a hook's action doesn't parse",
		"bad-flag":          "a helper's flag is misspelt, lacks its value, is missing, or is another helper's",
		"unknown-resource":  "a helper or a hook names a resource that isn't there",
		"unknown-configset": "cfn-init or a configSet names a configSet that isn't there",
		"no-init":           "cfn-init is given Metadata that has no Init block",

		// Signals.
		"skipped-signal":   "set -e, exit or a reboot ends the script before cfn-signal can report",
		"lost-status":      "cfn-signal sends SUCCESS after a failure, as when $? is that of an echo",
		"wrong-status":     "on Windows, -e has the other shell's spelling of the exit status",
		"early-signal":     "on Windows, AWS's helpers would signal before a reboot",
		"unquoted-handle":  "a wait handle's URL is outside quotes",
		"never-signalled":  "nothing signals a wait, or a mixed group's override doesn't",
		"too-many-signals": "a wait wants more signals than its instances can send",
		"ignored-policy":   "a CreationPolicy is on a type that takes no signal",
		"no-gate":          "--gate has no gate, or nothing waits at it",
		"unused-gate":      "the Metadata has a gate, and no cfn-init has --gate",
		"unawaited-signal": "a signal goes to a resource that doesn't wait for one",
		"late-signal":      "--timeout and the wait for health can take longer than the stack waits",
		"bad-duration":     "a policy's time isn't valid ISO 8601, or is too long",

		// The instance.
		"missing-helpers": "a stock image lacks the helpers, or has AWS's where ours are needed",
		"missing-role":    "something needs a role, and the instance has no profile",
		"wrong-role":      "roleName or --role is a profile, an ARN, or a role that isn't attached",
		"unknown-hook":    "--lifecycle-hook names a launch hook that the group doesn't have",
		"unanswered-hook": "nothing answers a launch hook",

		// cfn-hup.
		"hup-config":      "a cfn-hup file doesn't parse, or has a bad value, such as a stack in quotes",
		"empty-hook-path": "a hook watches nothing",
		"hup-not-started": "cfn-hup is configured, and nothing starts it",
	}
}
