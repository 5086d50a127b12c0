"""A plan: all that the templates are told. They decide nothing themselves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ..spec.variant import Variant
from .bundles import Bundles, bundles_of
from .first_product import first_products_of
from .flags import flags_of
from .joint import Joint, joint_of
from .layout import Buffer, CubeTiling, Flag
from .matmul import Matmul, product_of, projection_of
from .sharing import Sharing
from .staging import Staging, staging_of
from .switches import Switches
from .team import Team
from .workspace import Workspace


@dataclass(frozen=True)
class Plan:
    team: Team
    cube: CubeTiling
    buffers: tuple[Buffer, ...]
    workspace: Workspace
    summary: str
    constants: Mapping[str, int] = field(hash=False)
    """Numbers that only the schedule's own templates use."""
    batch: int
    """The batch size that the plan was made for."""
    reason: str
    """Why this plan and not another."""

    @property
    def variant(self) -> Variant:
        return self.team.variant

    @cached_property
    def has(self) -> Switches:
        return Switches(self.team, self.cube, joint_bundle=self.sharing.most_joint_tokens > 0)

    @cached_property
    def sharing(self) -> Sharing:
        return Sharing(self.team, self.cube, self.batch)

    @property
    def flags(self) -> tuple[Flag, ...]:
        return flags_of(self.team, self.has)

    @property
    def bundles(self) -> Bundles:
        return bundles_of(self.team, self.cube)

    @property
    def staging(self) -> Staging:
        return staging_of(self.team)

    @property
    def joint(self) -> Joint:
        return joint_of(self.bundles)

    @property
    def wavefront_chunk_steps(self) -> int:
        assert self.cube.projection
        return self.team.chunk_steps(self.cube.projection.m, self.team.rows)

    @property
    def ring_rows(self) -> int:
        (ring,) = (area for area in self.workspace.areas if area.name == "LayerRing")
        return ring.elements // self.variant.config.hidden

    @property
    def layer_order(self) -> str:
        if self.team.wavefront:
            return "wavefront_of_chunks" if self.team.chunk_clock else "wavefront_of_steps"
        return "in_segments" if self.has.segments else "in_turn"

    @property
    def product(self) -> Matmul:
        assert self.cube.product
        return product_of(self.team, self.cube.product)

    @property
    def projection(self) -> Matmul:
        assert self.cube.projection
        return projection_of(self.team, self.cube.projection)

    @property
    def first_product(self) -> Matmul:
        (matmul,) = first_products_of(self.team, self.cube)
        return matmul

    @property
    def vector_buffers(self) -> list[Buffer]:
        return [buffer for buffer in self.buffers if buffer.memory == "UB"]

    @property
    def cleared(self) -> range:
        """The bytes of UB that a kernel starts by filling with zeros."""
        first, *_, last = (buffer for buffer in self.vector_buffers if buffer.cleared)
        return range(first.offset, last.offset + last.size)

    @property
    def cube_buffers(self) -> list[Buffer]:
        return [buffer for buffer in self.buffers if buffer.memory != "UB"]

    @property
    def last_cube_buffers(self) -> list[Buffer]:
        """The last one in each memory."""
        return list({buffer.memory: buffer for buffer in self.cube_buffers}.values())

    @property
    def bias_inbox(self) -> str:
        """The buffer that a copy fills. fp32 needs no widening, so it has none of its own."""
        return "rawBias" if self.has.narrow_data else "biasRow"

    @property
    def tape_inbox(self) -> str:
        return "rawTape" if self.has.narrow_data else "tape"

    @property
    def upstream_inbox(self) -> str:
        return "rawUpstream" if self.has.narrow_data else "upstream"

    @property
    def result_layout(self) -> str:
        return "rows" if self.has.transposed_operands else "planes"

    @property
    def operand_layout(self) -> str:
        if not self.has.transposed_operands:
            return "by_rows"
        return "transposed_16bit" if self.has.narrow_data else "transposed_fp32"

    @property
    def pass_name(self) -> str:
        return "backward" if self.variant.features.backward else "forward"

    @property
    def time_loop(self) -> str:
        return "loop_with_exchange" if self.team.needs.exchange else "loop_alone"

    @property
    def strip_floats(self) -> int:
        return next(buffer.elements for buffer in self.buffers if buffer.name == "stripIn")

    @property
    def backward_cube_loop(self) -> str:
        return "cube_loop" if self.has.cube_product else "cube_beside"

    @property
    def chunk_template(self) -> str:
        return "backward/bundles/chunk.j2" if self.has.bundles else f"common/orders/{self.token_order}_chunk.j2"

    @property
    def job_event(self) -> int:
        """A backward kernel's strips have 4 and 5, and its exchange is idle while a job starts or ends."""
        return 2 if self.has.bundles else 4

    @property
    def token_order(self) -> str:
        if self.variant.features.packed:
            return "packed"
        return "batch_first" if self.variant.config.batch_first else "time_major"

    @property
    def ascending_directions(self) -> int:
        """A bit for each direction that this pass walks from the first step to the last."""
        config, backward = self.variant.config, self.variant.features.backward
        reverse = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}[config.direction]
        return sum((each == backward) << direction for direction, each in enumerate(reverse))
