package source

import "sync"

// memory holds a value for each object, by name. Its lock is never held while waiting for a server.
type memory[V any] struct {
	mutex  sync.Mutex
	values map[string]V
}

func (m *memory[V]) get(name string) V {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.values[name]
}

// update changes a value, which starts out as the zero one.
func (m *memory[V]) update(name string, change func(*V)) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.values == nil {
		m.values = map[string]V{}
	}
	value := m.values[name]
	change(&value)
	m.values[name] = value
}

func (m *memory[V]) forget(name string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	delete(m.values, name)
}
