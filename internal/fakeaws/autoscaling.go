package fakeaws

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// The instance's Auto Scaling group, and that group's only hook.
const (
	Group         = "demo-group"
	LifecycleHook = "launch"
)

// nextLifecycleState returns the instance's lifecycle state, or "" if it is in no group. If advance is true, the next
// call returns the following state in Config.LifecycleStates.
func (s *Server) nextLifecycleState(advance bool) (state string) {
	s.locked(func() {
		states := s.config.LifecycleStates
		if len(states) > 0 {
			state = states[0]
		}
		if advance && len(states) > 1 {
			s.config.LifecycleStates = states[1:]
		}
	})
	return state
}

// serveAutoScaling serves the Auto Scaling API. It records a hook's result and a change of health as signals.
func (s *Server) serveAutoScaling(w http.ResponseWriter, r *http.Request, body []byte, config Config) {
	parameters, _ := url.ParseQuery(string(body))
	c := call{w, parameters}
	const heartbeat = "RecordLifecycleActionHeartbeat"
	action, hook := c.Get("Action"), c.Get("LifecycleHookName")
	who := signer(r, body, "autoscaling", config.Region)
	s.record(&s.requests, "%s at %s by %s", action, r.Host, cmp.Or(who, "nobody"))
	s.noteCall(who, "autoscaling:"+action, c.Get("AutoScalingGroupName"))
	fault, replied := s.playFault(w, r, action)
	describes := action == "DescribeAutoScalingInstances"
	state := s.nextLifecycleState(describes)
	answer := func(result string) {
		fmt.Fprintf(w, "<%sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action, result)
	}
	switch {
	case replied:
	case fault != "":
		code, message, _ := strings.Cut(fault, ":")
		c.refuse(code, message)
	case who == "":
		c.refuse("SignatureDoesNotMatch", "The signature is wrong.")
	case action == "DescribeAutoScalingGroups":
		answer("<AutoScalingGroups>" + describeGroup(c.Get("AutoScalingGroupNames.member.1"), config, state) +
			"</AutoScalingGroups>")
	case describes && slices.Contains(config.Members, c.Get("InstanceIds.member.1")):
		answer(membership("InService"))
	case describes && (state == "" || c.Get("InstanceIds.member.1") != InstanceID):
		answer("<AutoScalingInstances/>")
	case describes:
		answer(membership(state))
	case !slices.Contains([]string{"SetInstanceHealth", "CompleteLifecycleAction", heartbeat}, action):
		s.noteMissing(Missing{Feature: "autoscaling:" + action})
		c.refuse("InvalidAction", action)
	case state == "" || c.Get("InstanceId") != InstanceID:
		c.refuse("ValidationError", "Instance Id not found - No managed instance found for instance ID: "+InstanceID)
	case action == "SetInstanceHealth":
		health := c.Get("HealthStatus")
		s.recordSignal(Signal{Status: health}, "%s grace=%s by %s", health, c.Get("ShouldRespectGracePeriod"), who)
		answer("")
	case !strings.HasSuffix(state, ":Wait") || c.Get("AutoScalingGroupName") != Group ||
		!slices.Contains(config.LifecycleHooks, hook):
		c.refuse("ValidationError", "No active Lifecycle Action found with instance ID "+InstanceID)
	case action == "CompleteLifecycleAction":
		result := c.Get("LifecycleActionResult")
		s.recordSignal(Signal{Hook: hook, Status: result}, "%s %s by %s", hook, result, who)
		answer("")
	default:
		answer("")
	}
}

func membership(state string) string {
	return fmt.Sprintf("<AutoScalingInstances><member><AutoScalingGroupName>%s</AutoScalingGroupName>"+
		"<LifecycleState>%s</LifecycleState></member></AutoScalingInstances>", Group, state)
}

// describeGroup returns the XML for the named group, or "" if it doesn't exist. state is the lifecycle state of the
// main instance, or "" if that instance is not a member.
func describeGroup(name string, config Config, state string) string {
	if name != Group {
		return ""
	}
	const member = "<member><InstanceId>%s</InstanceId><LifecycleState>%s</LifecycleState></member>"
	var members []byte
	for _, id := range config.Members {
		members = fmt.Appendf(members, member, id, "InService")
	}
	if state != "" {
		members = fmt.Appendf(members, member, InstanceID, state)
	}
	return fmt.Sprintf("<member><Instances>%s</Instances></member>", members)
}
