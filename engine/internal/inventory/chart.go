package inventory

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
)

// Stage is how far a unit that is a chart has come. It is "" in an inventory from before stages were recorded.
type Stage string

// The stages, in order.
const (
	// Installing lasts until a sync has succeeded in full.
	Installing Stage = "installing"
	// Installed lasts until the chart renders to something else.
	Installed Stage = "installed"
	Upgraded  Stage = "upgraded"
)

// Chart is what tells an install from an upgrade.
type Chart struct {
	Stage Stage `json:"stage"`
	// Content is a hash of what was installed. It is set in the stage Installed.
	Content string `json:"content,omitempty"`
}

// Chart returns the unit's stage.
func (inv *Inventory) Chart() Chart { return inv.head.Chart }

// SetChart replaces it.
func (inv *Inventory) SetChart(chart Chart) {
	inv.dirty = inv.dirty || inv.head.Chart != chart
	inv.head.Chart = chart
}

// Draws are the results of the random functions in the unit's charts, by the key of the call.
type Draws map[string]Draw

// Draw is the result of one call: a text, or a certificate and its key.
type Draw struct {
	Texts []string `json:"texts"`
	// Live maps some of the texts to those that the cluster has in their place, such as from before draws were recorded.
	Live map[string]string `json:"live,omitempty"`
	// Fields are those of the unit's objects in which the texts were last found, in order.
	Fields []string `json:"fields,omitempty"`
}

const (
	drawsVersion = 1
	// maxDrawsSize leaves room below the 1 MiB that a Secret holds.
	maxDrawsSize = 768 << 10
)

type storedDraws struct {
	FormatVersion int   `json:"formatVersion"`
	Draws         Draws `json:"draws"`
}

// Draws returns those that are recorded. The caller must not change them.
func (inv *Inventory) Draws() Draws { return inv.secret.draws }

// SetDraws replaces them.
func (inv *Inventory) SetDraws(draws Draws) {
	if inv.secret.refused == nil && !reflect.DeepEqual(inv.secret.draws, draws) {
		inv.secret.draws, inv.secret.stored, inv.dirty = draws, false, true
	}
}

// Fit reports whether the draws are small enough to be stored.
func (d Draws) Fit() bool { return len(d.encode()) <= maxDrawsSize }

func (d Draws) encode() []byte {
	encoded, _ := json.Marshal(storedDraws{drawsVersion, d}) // texts always encode
	return encoded
}

// decodeDraws does not return the decoder's error, which could quote a password.
func decodeDraws(data []byte) (Draws, error) {
	var stored storedDraws
	switch {
	case len(data) == 0:
	case json.Unmarshal(data, &stored) != nil:
		return nil, errors.New("it is damaged; restore it, or remove that key, and the next sync records what the cluster has")
	case stored.FormatVersion > drawsVersion:
		return nil, fmt.Errorf("it has format version %d, and this gitopsctl reads up to %d; upgrade gitopsctl", stored.FormatVersion, drawsVersion)
	}
	return stored.Draws, nil
}
