"""The fields of SentencePiece's `ModelProto` that tokenizing needs.

The sentencepiece package's own class is generated for a newer protobuf than TensorFlow allows.
"""

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

UNKNOWN_PIECE = 2

_FIELDS = {
    "Piece": [("piece", 1, "STRING"), ("score", 2, "FLOAT"), ("type", 3, "INT32")],
    "Trainer": [("unk_id", 40, "INT32")],
    "Normalizer": [("precompiled_charsmap", 2, "BYTES")],
    "Model": [
        ("pieces", 1, "Piece"),
        ("trainer_spec", 2, "Trainer"),
        ("normalizer_spec", 3, "Normalizer"),
    ],
}


def _describe() -> descriptor_pb2.FileDescriptorProto:
    file = descriptor_pb2.FileDescriptorProto(name="sentencepiece")
    for message, fields in _FIELDS.items():
        described = file.message_type.add(name=message)
        for name, number, kind in fields:
            label = "LABEL_REPEATED" if name == "pieces" else "LABEL_OPTIONAL"
            typed = {"type_name": kind} if kind in _FIELDS else {"type": f"TYPE_{kind}"}
            described.field.add(name=name, number=number, label=label, **typed)
    return file


ModelProto = message_factory.GetMessages([_describe()], descriptor_pool.DescriptorPool())["Model"]
