package cli

import (
	"strconv"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// exitCode is an error that sets the exit code, and prints no message.
type exitCode int

const (
	exitOK exitCode = iota
	exitError
	exitChanges
	exitDenied
	exitHeld
	exitUnhealthy
)

const exitCodeHelp = `Exit codes:
  0  done; for plan, allowed
  1  error: bad input, no connection, a failed apply, a broken policy
  2  with plan --detailed-exitcode: allowed, and there are changes
  3  denied by policy
  4  held or waiting; for forecast, any verdict but none and safe
  5  not healthy, or not within --timeout`

func (c exitCode) Error() string { return "exit code " + strconv.Itoa(int(c)) }

func verdictCode(verdict plan.Verdict) exitCode {
	switch verdict {
	case plan.Denied:
		return exitDenied
	case plan.Held, plan.Waiting:
		return exitHeld
	default:
		return exitOK
	}
}
