package openshift

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/rule"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/mco"
)

// setting is the smallest thing that one MachineConfig can override in another.
type setting struct {
	part configPart
	name string
	// field tells apart the settings of one file or unit.
	field string
}

// config is the content of a MachineConfig, or of several merged. In a merge, lists are concatenated. For any
// other setting, the last MachineConfig wins.
type config map[setting]any

var (
	extensions = setting{part: partSystem, name: "extensions"}
	links      = setting{part: partInstallOnly, name: "storage.links"}
)

const appendField = "append"

// fragment is one MachineConfig.
type fragment struct {
	labels map[string]string
	config config
}

func parseFragment(object rule.Object) fragment {
	c := config{}
	for name, value := range object.Map("spec") {
		switch {
		case name == "config":
			c.addIgnition(object.Map("spec.config"))
		case name == "fips" && value == true:
			c.set(setting{part: partInstallOnly, name: name}, value)
		case name != "fips" && (name != "kernelType" || value != "default"):
			c.set(setting{part: partSystem, name: name}, value)
		}
	}
	return fragment{labels: object.StringMap("metadata.labels"), config: c}
}

func (c config) set(s setting, value any) {
	if !rule.Same(value, nil) {
		c[s] = value
	}
}

func (c config) addIgnition(ignition rule.Object) {
	for section, value := range ignition {
		switch section {
		case "ignition", "storage", "systemd", "passwd":
		default:
			c.set(setting{part: partInstallOnly, name: "Ignition " + section}, value)
		}
	}
	for name, value := range ignition.Map("ignition") {
		if name != "version" {
			c.set(setting{part: partSystem, name: "ignition." + name}, value)
		}
	}
	for name, value := range ignition.Map("storage") {
		if name != "files" {
			c.set(setting{part: partInstallOnly, name: "storage." + name}, value)
		}
	}
	for _, f := range ignition.Items("storage.files") {
		for field, value := range f {
			if field != appendField {
				c.set(setting{part: partFile, name: f.Text("path"), field: field}, value)
			} else if value != false {
				c.set(setting{part: partInstallOnly, name: "append to " + f.Text("path"), field: field}, value)
			}
		}
	}
	for _, u := range ignition.Items("systemd.units") {
		for field, value := range u {
			if field != "dropins" {
				c.set(setting{part: partUnit, name: u.Text("name"), field: field}, value)
			}
		}
		for _, dropin := range u.Items("dropins") {
			c.set(setting{part: partUnit, name: u.Text("name"), field: "dropins/" + dropin.Text("name")}, dropin)
		}
	}
	c.addUsers(ignition)
}

func (c config) addUsers(ignition rule.Object) {
	c.set(setting{part: partInstallOnly, name: "passwd.groups"}, ignition.Field("passwd.groups"))
	for _, user := range ignition.Items("passwd.users") {
		name := user.Text("name")
		for field, value := range user {
			switch {
			case name != "core":
				c.set(setting{part: partInstallOnly, name: "user " + name, field: field}, value)
			case field == "sshAuthorizedKeys":
				c.set(setting{part: partSSHKeys, name: sshKeysName}, value)
			case field == "passwordHash":
				c.set(setting{part: partPassword, name: passwordName}, value)
			case field != "name":
				c.set(setting{part: partInstallOnly, name: field + " of user core"}, value)
			}
		}
	}
}

const (
	sshKeysName  = "the SSH keys of user core"
	passwordName = "the password of user core"
)

// render merges the MachineConfigs that a pool selects.
func render(pool *mco.Pool, fragments map[plan.Ref]fragment, version mco.Version) config {
	selected := rule.Filter(slices.Collect(maps.Keys(fragments)), func(ref plan.Ref) bool { return selectsConfig(pool, fragments[ref].labels) })
	rank := func(ref plan.Ref) int {
		if version.AtLeast(15) && fragments[ref].labels[roleLabel] != mco.Worker {
			return 1
		}
		return 0
	}
	slices.SortFunc(selected, func(a, b plan.Ref) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Compare(b)) })
	merged := config{}
	for _, ref := range selected {
		for s, value := range fragments[ref].config {
			if list, isList := value.([]any); isList {
				earlier, _ := merged[s].([]any)
				value = slices.Concat(earlier, list)
			}
			merged[s] = value
		}
	}
	if list, ok := merged[extensions].([]any); ok {
		slices.SortFunc(list, func(a, b any) int { return slices.Compare(rule.Canonical(a), rule.Canonical(b)) })
		merged[extensions] = slices.CompactFunc(list, rule.Same)
	}
	return merged
}

// diff returns what a node has to change to get from one config to another.
func diff(from, to config) []difference {
	all := maps.Clone(from)
	maps.Copy(all, to)
	found := map[difference]bool{}
	for s := range all {
		if rule.Same(from[s], to[s]) {
			continue
		}
		d := difference{part: s.part, name: s.name}
		if to[s] == nil && (s == links || s.field == appendField) {
			d.part = partSystem // these may be dropped, though not changed
		}
		found[d] = true
	}
	differences := slices.SortedFunc(maps.Keys(found), func(a, b difference) int { return strings.Compare(a.String(), b.String()) })
	for i, d := range differences {
		if d.part == partFile && d.name == registriesFile {
			contents := setting{part: partFile, name: registriesFile, field: "contents"}
			differences[i].registries = registriesFromFiles(from[contents], to[contents])
		}
	}
	return differences
}

// equalIn reports whether two configs are equal in the setting that the difference names.
func (d difference) equalIn(a, b config) bool {
	return !slices.ContainsFunc(diff(a, b), func(other difference) bool { return other.name == d.name })
}
