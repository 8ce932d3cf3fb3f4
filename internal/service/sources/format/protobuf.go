package format

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// maxProtobufDepth bounds the nesting of messages, in a record and in a schema.
const maxProtobufDepth = 100

func compileProtobuf(text string, references []reference) (compiled, error) {
	const name = "the record's schema"
	files := map[string]string{name: text}
	for _, each := range references {
		files[each.name] = each.text
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(
		func(path string) (protocompile.SearchResult, error) { return findProtoFile(files, path) },
	))}
	linked, err := compiler.Compile(context.Background(), name)
	if err != nil {
		return compiled{}, fmt.Errorf("it is not valid Protobuf: %w", err)
	}
	return compiled{Protobuf, func(paths []Path) picker { return &protobufPicker{file: linked[0], paths: paths} }}, nil
}

// findProtoFile takes a file as source text, or as the descriptor in base64 that clients register
// and some registries hand back.
func findProtoFile(files map[string]string, path string) (protocompile.SearchResult, error) {
	text, found := files[path]
	if !found {
		text, found = impliedFiles[path]
	}
	if !found {
		return protocompile.SearchResult{}, fmt.Errorf("it imports %s, which is not among its references in the registry", path)
	}
	descriptor := &descriptorpb.FileDescriptorProto{}
	binary, err := base64.StdEncoding.DecodeString(text)
	if err == nil && proto.Unmarshal(binary, descriptor) == nil {
		descriptor.Name = &path
		addJSONNames(descriptor.GetMessageType())
		return protocompile.SearchResult{Proto: descriptor}, nil
	}
	return protocompile.SearchResult{Source: strings.NewReader(text)}, nil
}

// addJSONNames fills in what Python's descriptors leave out, and the compiler requires.
func addJSONNames(messages []*descriptorpb.DescriptorProto) {
	for _, message := range messages {
		addJSONNames(message.GetNestedType())
		for _, field := range message.GetField() {
			if field.JsonName == nil {
				field.JsonName = new(lowerCamelCase(field.GetName()))
			}
		}
	}
}

func lowerCamelCase(name string) string {
	words := strings.Split(name, "_")
	for i := 1; i < len(words); i++ {
		if word := words[i]; word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

type protobufPicker struct {
	file  protoreflect.FileDescriptor
	paths []Path
	text  []byte
}

func (p *protobufPicker) pick(data []byte, fields []jsontext.Value) error {
	message, err := p.decode(data)
	if err != nil {
		return fmt.Errorf("the record does not fit its Protobuf schema: %w", err)
	}
	p.text = p.text[:0]
	for i, path := range p.paths {
		value, field, found := protobufAt(message, path)
		if !found {
			continue
		}
		start := len(p.text)
		p.text, err = appendProtobuf(p.text, value, field)
		if err != nil {
			return err
		}
		fields[i] = p.text[start:]
	}
	return nil
}

// decode first reads the positions that say which of the file's messages the record is.
func (p *protobufPicker) decode(data []byte) (protoreflect.Message, error) {
	positions, data, err := new(sr.ConfluentHeader).DecodeIndex(data, maxProtobufDepth)
	if err != nil {
		return nil, err
	}
	var descriptor protoreflect.MessageDescriptor
	messages := p.file.Messages()
	for _, position := range positions {
		if position < 0 || position >= messages.Len() {
			return nil, errors.New("it names a message that the schema does not have")
		}
		descriptor = messages.Get(position)
		messages = descriptor.Messages()
	}
	message := dynamicpb.NewMessage(descriptor)
	return message, proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxProtobufDepth}.Unmarshal(data, message)
}

// protobufAt returns the value at a path, and the field that describes it.
func protobufAt(message protoreflect.Message, path Path) (value protoreflect.Value, field protoreflect.FieldDescriptor, found bool) {
	value = protoreflect.ValueOfMessage(message)
	for _, name := range path {
		value, field, found = protobufMember(value, field, name)
		if !found {
			return value, field, false
		}
	}
	return value, field, true
}

func protobufMember(value protoreflect.Value, field protoreflect.FieldDescriptor, name string) (protoreflect.Value, protoreflect.FieldDescriptor, bool) {
	switch container := value.Interface().(type) {
	case protoreflect.Message:
		fields := container.Descriptor().Fields()
		if inner := transparentField(container); inner != nil {
			return protobufMember(fieldValue(container, inner), inner, name)
		}
		member := fields.ByName(protoreflect.Name(name))
		if member == nil {
			member = fields.ByJSONName(name)
		}
		if member != nil {
			return fieldValue(container, member), member, true
		}
	case protoreflect.List:
		position, err := strconv.Atoi(name)
		if err == nil && 0 <= position && position < container.Len() {
			return container.Get(position), field, true
		}
	case protoreflect.Map:
		var entry protoreflect.Value
		container.Range(func(key protoreflect.MapKey, candidate protoreflect.Value) bool {
			if key.String() == name {
				entry = candidate
			}
			return !entry.IsValid()
		})
		return entry, field.MapValue(), entry.IsValid()
	}
	return protoreflect.Value{}, nil, false
}

// fieldValue is invalid, which stands for null, where a field can be unset and is. A plain proto3
// field cannot be: a producer's 0 is not sent, and must still be read as 0.
func fieldValue(message protoreflect.Message, field protoreflect.FieldDescriptor) protoreflect.Value {
	if field.HasPresence() && !message.Has(field) && !field.HasDefault() {
		return protoreflect.Value{}
	}
	return message.Get(field)
}
