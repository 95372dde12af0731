// Package jsonsize estimates how large decoded JSON is, for limits on memory.
package jsonsize

// These are the bytes of a value apart from its strings.
const (
	// textPerValue stands for a number, a boolean or null, and for punctuation.
	textPerValue = 4
	// memoryPerValue is a member of an object in the engine, and what the allocator rounds up.
	memoryPerValue = 48
	// mapsPerValue is a value's part of a Go map, of which even the smallest takes over 300 bytes.
	mapsPerValue = 128
)

// AsText estimates the length of a value as JSON, without encoding it.
func AsText(value any) int { return sum(value, textPerValue) }

// InEngine estimates the memory of a value once the engine has converted it.
func InEngine(value any) int { return sum(value, memoryPerValue) }

// AsMaps estimates the memory of a value as it is, made of maps and slices.
func AsMaps(value any) int { return sum(value, mapsPerValue) }

func sum(value any, perValue int) int {
	size := perValue
	switch value := value.(type) {
	case string:
		size += len(value)
	case []any:
		for _, item := range value {
			size += sum(item, perValue)
		}
	case map[string]any:
		for key, item := range value {
			size += len(key) + sum(item, perValue)
		}
	}
	return size
}
