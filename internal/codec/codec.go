// Package codec encodes renders, for a worker's pipe and for the cache.
//
// It uses CBOR. Unlike JSON, CBOR tells int64 from float64, and can carry text that is not UTF-8.
package codec

import (
	"math"
	"reflect"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// The size limits are off, because a worker's memory limit already bounds a render.
var decoder = sync.OnceValues(cbor.DecOptions{
	DefaultMapType:   reflect.TypeFor[map[string]any](),
	IntDec:           cbor.IntDecConvertSignedOrFail,
	UTF8:             cbor.UTF8DecodeInvalid,
	MaxNestedLevels:  math.MaxUint16,
	MaxArrayElements: math.MaxInt32,
	MaxMapPairs:      math.MaxInt32,
}.DecMode)

var encoder = sync.OnceValues(cbor.EncOptions{Sort: cbor.SortBytewiseLexical}.EncMode)

// Marshal always gives the same bytes for the same value.
func Marshal(value any) ([]byte, error) {
	mode, err := encoder()
	if err != nil {
		return nil, err
	}
	return mode.Marshal(value)
}

// Unmarshal gives untyped maps and numbers the types that they have in a decoded manifest.
func Unmarshal(data []byte, into any) error {
	mode, err := decoder()
	if err != nil {
		return err
	}
	return mode.Unmarshal(data, into)
}
