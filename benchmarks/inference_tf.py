"""Our side of inference.py: the export, through the Session loader that TF Serving uses."""

import measuring

from after_tf.runtime import import_tensorflow

if __name__ == "__main__":
    import_tensorflow()
    import tensorflow as tf

    request = measuring.request()
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        graph = tf.compat.v1.saved_model.load(
            session, ["serve"], f"{request['folder']}/run/saved_model"
        )
        signature = graph.signature_def["serving_default"]
        outputs = {name: output.name for name, output in signature.outputs.items()}
        answer = session.make_callable(outputs, [signature.inputs["text"].name])
        measuring.report(**measuring.time_answers(answer, request))
