# Third-party packages come from the Python environment; `make test` creates it from the lock file.

package(default_visibility = ["//visibility:public"])

py_library(
    name = "base",
    srcs = [
        "after_tf/__init__.py",
        "after_tf/errors.py",
        "after_tf/runtime.py",
    ],
    imports = ["."],
)

# Each package, and the packages that it imports.
[
    py_library(
        name = name,
        srcs = glob(["after_tf/%s/**/*.py" % name]),
        data = glob(
            ["after_tf/%s/**" % name],
            allow_empty = True,
            exclude = [
                "**/*.py",
                "**/*.pyc",
            ],
        ),
        deps = [":base"] + deps,
    )
    for name, deps in {
        "backbones": [":tokenizers"],
        "baselines": [":inference"],
        "cli": [":reports"],
        "config": [
            ":backbones",
            ":tasks",
        ],
        "data": [":config"],
        "evaluation": [":data"],
        "inference": [":serving"],
        "models": [":data"],
        "reports": [":evaluation"],
        "server": [":after_tf_api"],
        "serving": [
            ":evaluation",
            ":models",
            ":storage",
        ],
        "storage": [":data"],
        "studies": [":training"],
        "tasks": [],
        "tokenizers": [],
        "training": [
            ":baselines",
            ":reports",
        ],
    }.items()
]

py_library(
    name = "after_tf_api",
    srcs = [
        "after_tf/api.py",
        "after_tf/estimator.py",
    ],
    deps = [":training"],
)

COMMANDS = [
    "adapt",
    "audit",
    "compare",
    "curve",
    "domains",
    "evaluate",
    "export",
    "predict",
    "serve",
    "suggest",
    "threshold",
    "train",
    "tune",
]

[
    py_binary(
        name = name,
        srcs = ["after_tf/%s.py" % name],
        deps = [
            ":after_tf_api",
            ":cli",
            ":server",
            ":studies",
        ],
    )
    for name in COMMANDS
]

py_binary(
    name = "after-tf",
    srcs = ["after_tf/__main__.py"],
    main = "after_tf/__main__.py",
    deps = [":" + name for name in COMMANDS],
)

py_library(
    name = "components_lib",
    srcs = glob(["components/*.py"]),
    deps = [":studies"],
)

py_binary(
    name = "after-tf-pipeline",
    srcs = glob(["pipelines/**/*.py"]),
    data = glob(
        ["pipelines/examples/*"],
        exclude = ["**/*.py"],
    ),
    main = "pipelines/__main__.py",
    deps = [
        ":cli",
        ":components_lib",
    ],
)

[
    py_test(
        name = name + "_test",
        size = "large",
        srcs = ["tests/run_pytest.py"],
        args = [path for path in glob([pattern]) if "/test_" in path],
        data = glob([
            pattern,
            "tests/*.py",
            "tests/reference/*",
            "tests/stored/*.xz",
            "tools/*.py",
            "docs/*",
        ]) + [
            "CHANGELOG.md",
            "Makefile",
            "README.md",
            "pyproject.toml",
        ],
        main = "tests/run_pytest.py",
        deps = [
            ":after-tf",
            ":after-tf-pipeline",
        ],
    )
    for name, pattern in {
        "backbones": "tests/after_tf/backbones/**/*.py",
        "baselines": "tests/after_tf/baselines/**",
        "commands": "tests/after_tf/*.py",
        "components": "tests/components/*.py",
        "data": "tests/after_tf/data/**/*.py",
        "docs": "tests/docs/*.py",
        "evaluation": "tests/after_tf/evaluation/**/*.py",
        "inference": "tests/after_tf/inference/*.py",
        "models": "tests/after_tf/models/**/*.py",
        "pipelines": "tests/pipelines/*.py",
        "reports": "tests/after_tf/reports/**/*.py",
        "serving": "tests/after_tf/serving/**/*.py",
        "stored": "tests/stored/**",
        "studies": "tests/after_tf/studies/*.py",
        "tasks": "tests/after_tf/tasks/*.py",
        "tokenizers": "tests/after_tf/tokenizers/*.py",
        "training": "tests/after_tf/training/**/*.py",
    }.items()
]
