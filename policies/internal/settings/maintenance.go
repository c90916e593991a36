package settings

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"
	_ "time/tzdata" // the image has no zone files

	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

// Maintenance is only checked here. The built-in policy reads it from the data.
type Maintenance struct {
	AppliesTo string   `json:"appliesTo"`
	Windows   []Window `json:"windows"`
}

// Window opens at Start on each of Days, and closes at the next End.
type Window struct {
	Days     []string `json:"days"`
	Start    string   `json:"start"`
	End      string   `json:"end"`
	TimeZone string   `json:"timeZone"`
}

var (
	timeOfDay = regexp.MustCompile(`^([01]\d|2[0-3]):[0-5]\d$`)
	weekdays  = []string{"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"}
)

func (m Maintenance) validate() error {
	var errs []error
	if !slices.Contains([]string{"", "disruptions", "all"}, m.AppliesTo) {
		errs = append(errs, fmt.Errorf("gitopsctl.settings.maintenance.appliesTo is %q; use disruptions or all", m.AppliesTo))
	}
	for i, window := range m.Windows {
		if err := window.validate(); err != nil {
			errs = append(errs, fmt.Errorf("gitopsctl.settings.maintenance.windows[%d]: %w", i, err))
		}
	}
	return errlist.Join(errs...)
}

func (w Window) validate() error {
	for _, day := range w.Days {
		if !slices.Contains(weekdays, day) {
			return fmt.Errorf("%q is not a day; write it in full, such as Saturday", day)
		}
	}
	if _, err := time.LoadLocation(w.TimeZone); err != nil || w.TimeZone == "" || w.TimeZone == "Local" {
		return fmt.Errorf("timeZone is %q; give a name such as UTC or Europe/Berlin", w.TimeZone)
	}
	switch {
	case len(w.Days) == 0:
		return errors.New("list the days on which it opens, such as [Saturday, Sunday]")
	case !timeOfDay.MatchString(w.Start):
		return fmt.Errorf(`start is %q; give a time from "00:00" to "23:59"`, w.Start)
	case !timeOfDay.MatchString(w.End) && w.End != "24:00":
		return fmt.Errorf(`end is %q; give a time from "00:00" to "24:00"`, w.End)
	case w.Start == w.End:
		return errors.New(`start and end are the same; a whole day is "00:00" to "24:00"`)
	}
	return nil
}
