package parallel

import (
	"fmt"
	"strings"
	"testing"
)

func TestAPanicReachesTheCallerWithoutItsValue(t *testing.T) {
	var results []int
	defer func() {
		if text := fmt.Sprint(recover()); !strings.Contains(text, "parallel_test.go") || strings.Contains(text, "hunter2") || len(results) != 2 {
			t.Errorf("got %v, and then: %s", results, text)
		}
	}()
	for result := range Stream([]int{1, 2, 3}, func(item int) (int, bool) {
		if item == 2 {
			panic("hunter2")
		}
		return item, true
	}) {
		results = append(results, result)
	}
}
